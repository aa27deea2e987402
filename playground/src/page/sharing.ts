// The Share button and its dialog.
import type { Bench } from "./bench.ts";
import { byId } from "./dom.ts";
import { emptyWork, LONGEST_LINK, toFragment } from "./work.ts";

export async function share(bench: Bench) {
  const { view, open, drafts } = bench.store.work;
  const work = { ...emptyWork(), view, open: { [view]: open[view] }, drafts: { [bench.key]: bench.draft } };
  for (const key of bench.view?.reliesOn?.() ?? []) if (drafts[key]) work.drafts[key] = drafts[key];
  const fragment = toFragment(work);
  const [field, words] = [byId<HTMLInputElement>("link"), byId("link-words")];
  field.hidden = fragment.length > LONGEST_LINK;
  field.value = field.hidden ? "" : new URL(fragment, location.href).href;
  byId<HTMLDialogElement>("sharing").showModal();
  const [size, limit] = [fragment.length, LONGEST_LINK].map((n) => n.toLocaleString("en"));
  if (field.hidden) {
    words.textContent = `This is too much for a link: it needs ${size} characters, and the limit is ${limit}. Shorten the code, or send it as a file.`;
    return;
  }
  field.select();
  const about = `It holds the code and settings, in ${size} of at most ${limit} characters. Nothing is uploaded.`;
  words.textContent = `Copy this link. ${about}`;
  await navigator.clipboard?.writeText(field.value).then(
    () => words.replaceChildren(`The link is copied. ${about}`),
    () => {}, // it is selected, ready to be copied by hand
  );
}
