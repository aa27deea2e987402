// Why Python cannot start, where the cause is the host or the browser, and what to do about it.
const SEE = "Whoever hosts the playground can find the remedy in its manual, under Hosting";

export const BROWSERS = "The playground needs Chrome or Edge 112, Firefox 121 or Safari 16.4, or later";

function badSurroundings() {
  if (location.protocol === "file:")
    return "a browser will not run it from a file: address. Serve the folder, as with python -m http.server";
  if (origin === "null")
    return "the frame round this page lacks allow-same-origin. Add that to the frame's sandbox, or open the playground in a tab of its own";
}

export function whyNoFiles(error: Error): string {
  if (!("DecompressionStream" in self)) return `this browser is too old. ${BROWSERS}`;
  return badSurroundings() ?? error.message;
}

/** The browser does not say why it blocked a frame or a worker, so look at what the host sends. */
export async function whyNoSandbox(): Promise<string> {
  const response = await fetch(SITE.sandbox, { cache: "no-store" }).catch(() => {});
  if (!response) return badSurroundings() ?? `${SITE.sandbox} could not be fetched`;
  if (!response.ok) return `${SITE.sandbox} gave status ${response.status}`;
  if (/deny/i.test(response.headers.get("X-Frame-Options") ?? ""))
    return "the host sends X-Frame-Options: DENY, which blocks the playground's own frames. The host must drop that header for this folder, or send SAMEORIGIN";
  if (response.headers.has("Content-Security-Policy"))
    return "its frame was blocked, and the host sends a Content-Security-Policy. The host must drop that header for this folder, or allow script-src 'self' 'unsafe-inline' 'unsafe-eval', style-src 'self' 'unsafe-inline', img-src data:, worker-src data: and frame-ancestors 'self'";
  return `the browser blocked its frame. ${BROWSERS}. ${SEE}`;
}
