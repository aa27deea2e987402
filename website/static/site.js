// Only the browser knows where the site is hosted.
const wheel = document.getElementById("wheel");
if (wheel) document.getElementById("wheel-address").textContent = wheel.href;

for (const picture of document.querySelectorAll("article img")) {
  const markIfShrunk = () => picture.classList.toggle("shrunk", picture.width < picture.naturalWidth);
  new ResizeObserver(markIfShrunk).observe(picture);
  picture.onclick = () => picture.classList.toggle("full-size", picture.matches(".shrunk"));
}

// The menu is longer than a small screen.
const menu = document.querySelector(".sidebar-scroll");
const current = menu.querySelector(".current-page");
if (current) menu.scrollTo({ top: current.offsetTop - innerHeight / 2, behavior: "instant" });
