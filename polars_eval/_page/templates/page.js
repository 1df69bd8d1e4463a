// Puts a hint above a table or chart that is too wide to fit, and lets the keyboard scroll it.
const scrollCues = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const scrolls = target.scrollWidth > target.clientWidth + 1;
    if (scrolls === target.classList.contains("scrolls")) continue;
    target.classList.toggle("scrolls");
    if (scrolls) {
      target.tabIndex = 0;
      target.insertAdjacentHTML("beforebegin", '<div class="cue">Scroll sideways for more →</div>');
    } else {
      target.previousElementSibling?.remove();
    }
  }
});
for (const table of document.querySelectorAll(".table")) scrollCues.observe(table);

// In a notebook's frame, following a link would load the notebook itself.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    if (location.protocol !== "about:") return;
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  });
}
