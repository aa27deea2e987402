/** The element of index.html with this id. */
export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found as Kind;
}

/** A new element. Strings among its children stay text. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
) {
  const element = document.createElement(tag);
  Object.assign(element, properties).append(...children);
  return element;
}

/** The file's name gains that of the student, as typed or as it ends a hand-in's `title`. */
export function download(name: string, content: string, title = "") {
  const names = new Set([/\(([^()]*)\)$/.exec(title)?.[1], byId<HTMLInputElement>("sender").value.trim()]);
  const words = [...names].join(" ").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name.replace(".", `${["", ...words].join("_")}.`) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A line at the top of the page, until it is dismissed. */
export function notify(message: string) {
  byId("notice-text").textContent = message;
  byId("notice").hidden = false;
}

/** Asks before something is lost. True if the reader presses the button that says `action`. */
export function agreed(question: string, action: string): Promise<boolean> {
  const dialog = byId<HTMLDialogElement>("asking");
  byId("question").textContent = question;
  byId("agree").textContent = action;
  dialog.showModal();
  return new Promise((resolve) => {
    byId("agree").onclick = () => {
      resolve(true);
      dialog.close();
    };
    dialog.onclose = () => dialog.open || resolve(false);
  });
}

/** Clears a canvas, and returns a pen that draws sharply in CSS pixels. */
export function penFor(canvas: HTMLCanvasElement) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

export const themeColour = (name: string) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** A canvas must be drawn again when its size or the theme changes. */
export function onNewLook(element: Element, draw: () => void) {
  new ResizeObserver(draw).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

/** A phone held upright, where a graph has more room down the page than across it. */
export const isNarrow = () => matchMedia("(max-width: 500px)").matches;
