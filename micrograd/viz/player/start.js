// Offer the player to the page, and start those that playing.py has written into it.
globalThis.MicrogradPlayer = MicrogradPlayer;

for (const source of document.querySelectorAll(".micrograd-player script.micrograd-data")) {
  const host = source.closest(".micrograd-player");
  if (host.shadowRoot) continue;
  const bytes = Uint8Array.from(atob(host.querySelector("img").src.split(",")[1]), (c) => c.charCodeAt(0));
  const alone = document.body.classList.contains("micrograd-page");
  new MicrogradPlayer(host, { ...JSON.parse(source.textContent), svg: new TextDecoder().decode(bytes) }, { fill: alone, keys: alone });
}
