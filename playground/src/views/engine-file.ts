// A learner's stages as one Python file, for `micrograd check` or for import.
import { pythonLanguage } from "@codemirror/lang-python";

export interface Part {
  title: string;
  code: string;
}

/** What the lesson's first cell provides, for a stage that uses it. */
const PROVIDED = {
  random: "import random",
  backprop: "from micrograd import backprop",
  check_engine: "from micrograd import check_engine",
  draw_dot: "from micrograd import draw_dot",
  display: "display = print",
};

/** The lesson's `if check(...):` block tries the engine out, and is no part of it. */
function withoutChecks(code: string) {
  const { topNode } = pythonLanguage.parser.parse(code);
  let kept = code;
  for (let statement = topNode.lastChild; statement; statement = statement.prevSibling) {
    const { from, to } = statement;
    if (/^(if\s+)?check\(/.test(code.slice(from, to))) kept = kept.slice(0, from) + kept.slice(to);
  }
  return kept.trim();
}

export function engineFile(parts: Part[], title?: string): string {
  const body = parts.map(({ title, code }) => `# ${title}\n\n${withoutChecks(code)}`).join("\n\n\n");
  const needed = Object.entries(PROVIDED).filter(([name]) => new RegExp(`\\b${name}[.(]`).test(body));
  const heading = "# An autograd engine, built in stages. To mark it, give this file to micrograd check.";
  const from = title ? [`# From ${JSON.stringify(title)}`] : []; // quoted, so that it stays on one line
  return `${[heading, ...from, ...needed.map(([, line]) => line), body].join("\n\n")}\n`;
}
