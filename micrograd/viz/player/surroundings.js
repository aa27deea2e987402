// What the player needs to know of the page or notebook round it.

// The page's own text colour tells its theme, in any notebook program.
function isDark(host) {
  const [red, green, blue] = getComputedStyle(host).color.match(/[\d.]+/g)?.map(Number) ?? [];
  return red + green + blue > 384;
}

// The height that can be seen at once: the window's, or that of the notebook that scrolls in it.
function roomFor(host) {
  if (host.hasAttribute("data-fill")) return host.clientHeight;
  let room = innerHeight;
  for (let parent = host.parentElement; parent; parent = parent.parentElement) {
    const overflows = parent.scrollHeight > parent.clientHeight + 50;
    if (overflows && /auto|scroll/.test(getComputedStyle(parent).overflowY)) room = Math.min(room, parent.clientHeight);
  }
  return Math.max(460, Math.min(820, room - 16)); // some frames only grow to fit their content
}

// Everything that reaches outside the host. Aborting the signal undoes it all.
function watchSurroundings(host, signal, { onResize, onTheme, onPageKey }) {
  let pending, size;
  const resized = () => {
    cancelAnimationFrame(pending);
    pending = requestAnimationFrame(() => {
      const now = `${host.clientWidth} ${roomFor(host)}`;
      if (size !== now) onResize();
      size = now;
    });
  };
  const [sizes, themes] = [new ResizeObserver(resized), new MutationObserver(onTheme)];
  sizes.observe(host);
  for (const element of [document.documentElement, document.body]) themes.observe(element, { attributes: true });
  signal.addEventListener("abort", () => (sizes.disconnect(), themes.disconnect(), cancelAnimationFrame(pending)));
  addEventListener("resize", resized, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", onTheme, { signal });

  const route = (event) => {
    if (event.target === document.body) onPageKey(event);
    if (event.target !== host) return;
    // JupyterLab has uses for Enter, the arrows and the digits. It keeps only Ctrl+S and its like.
    const typing = host.shadowRoot.activeElement?.matches(".answer");
    const command = (event.ctrlKey || event.metaKey) && (event.key === "s" || !typing);
    host.toggleAttribute("data-lm-suppress-shortcuts", !command);
  };
  addEventListener("keydown", route, { signal, capture: true });
}
