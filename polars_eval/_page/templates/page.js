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

// Folded sections print open. Afterwards, those that were closed are closed again.
const paper = matchMedia("print");
const printListeners = [];
function setPrinting(isPrinting) {
  for (const listener of printListeners) listener(isPrinting);
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(paper.matches));
paper.addEventListener("change", () => setPrinting(paper.matches));

const openedForPaper = [];
printListeners.push((isPrinting) => {
  if (isPrinting) openedForPaper.push(...document.querySelectorAll(".folded > details:not([open])"));
  for (const fold of isPrinting ? openedForPaper : openedForPaper.splice(0)) fold.open = isPrinting;
});
if (paper.matches) setPrinting(true);
