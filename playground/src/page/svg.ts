// A drawing comes from the reader's code, and a saved SVG file may run scripts. So it loses all but
// its shapes and text before it is saved, and a player's picture gets the site's own style.
const ELEMENT = /^(svg|g|title|rect|path|polygon|polyline|ellipse|text|tspan)$/;
const ATTRIBUTE =
  /^(xml:space|width|height|viewBox|id|class|transform|d|points|data-state|[cr]?[xy]|fill|opacity|stroke(-\w+)?|font-\w+|text-(anchor|decoration))$/;

export function shapesOnly(svg: string): string {
  const { documentElement: root } = new DOMParser().parseFromString(svg, "image/svg+xml");
  const copy = (node: Element, into: Element) => {
    for (const { name, value } of node.attributes)
      if (ATTRIBUTE.test(name) && !/url|\\/i.test(value)) into.setAttribute(name, value);
    for (const child of node.childNodes) {
      if (child instanceof Text) into.append(child.data);
      else if (child instanceof Element && child.localName !== "script" && child.localName !== "style")
        into.append(copy(child, blank(ELEMENT.test(child.localName) ? child.localName : "g")));
    }
    return into;
  };
  const blank = (name: string) => document.createElementNS("http://www.w3.org/2000/svg", name);
  const clean = copy(root, blank("svg"));
  if (clean.matches(".micrograd")) clean.appendChild(blank("style")).append(SITE.graphStyle);
  return new XMLSerializer().serializeToString(clean);
}
