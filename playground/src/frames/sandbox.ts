// A frame with no origin and no network. A worker made from a data: URL inherits both.
const LOADER = "onmessage = ({ data }) => (0, eval)(data)"; // the worker's script is too long for a URL

addEventListener("message", ({ source, data: script, ports }) => {
  if (source !== parent) return;
  const blocked = () => parent.postMessage("blocked", "*");
  try {
    const worker = new Worker(`data:text/javascript,${LOADER}`, { type: "module" });
    worker.onerror = blocked;
    worker.postMessage(script);
    worker.postMessage(null, [...ports]);
  } catch {
    blocked();
  }
});
parent.postMessage("alive", "*");
