// Fetching the runtime's files, once each, with a progress bar.
import { byId } from "./dom.ts";

type Name = keyof typeof SITE.files;

const fetched = new Map<Name, Promise<ArrayBuffer>>();
const bar = byId<HTMLProgressElement>("progress");
let [expected, received] = [0, 0];

async function fetchPacked({ url, size }: { url: string; size: number }) {
  expected += size;
  const response = await fetch(url);
  if (!response.ok || !response.body) throw new Error(`${url} gave status ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, stream) {
      received += chunk.length;
      bar.value = (0.9 * received) / expected; // the rest stands for starting up
      stream.enqueue(chunk);
    },
  });
  return new Response(
    response.body.pipeThrough(counter).pipeThrough(new DecompressionStream("gzip")),
  ).arrayBuffer();
}

export function file(name: Name): Promise<ArrayBuffer> {
  const content = fetched.get(name) ?? fetchPacked(SITE.files[name]);
  fetched.set(name, content);
  content.catch(() => fetched.delete(name)); // so that the next Run tries again
  return content;
}
