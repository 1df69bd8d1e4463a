// Draws each figure to fit the screen or the paper, with no text too small to read.

const SMALLEST_ON_SCREEN = 9.2; // pixels
const SMALLEST_ON_PAPER = 9.5; // just over 7 points
const PAPER_WIDTH = 686; // A4 within its margins
// The source and editor actions would send the data elsewhere.
const ACTIONS = { export: true, source: false, compiled: false, editor: false };

// The figure's SVG element, its width, and its smallest font size (at most 12).
function measured(figure) {
  const svg = figure.querySelector("svg.marks");
  const sizes = [...figure.querySelectorAll("svg.marks text")]
    .filter((text) => text.textContent.trim())
    .map((text) => parseFloat(text.getAttribute("font-size")) || 11);
  const font = sizes.reduce((smallest, size) => Math.min(smallest, size), 12);
  return { svg, width: Number(svg?.getAttribute("width")), font };
}

// Vega-Embed prepares a download when the mouse goes down, which a keyboard never does.
// So its links are replaced by ones that prepare the download on a click.
function mendDownloads(figure, view) {
  for (const old of figure.querySelectorAll(".vega-actions a[download]")) {
    const link = old.cloneNode(true);
    old.replaceWith(link);
    link.addEventListener("click", async (event) => {
      event.preventDefault();
      const format = link.download.split(".").pop();
      const file = document.createElement("a");
      file.download = `chart.${format}`;
      file.href = await view.toImageURL(format, format === "png" ? 3 : 1);
      file.click();
    });
  }
}

// One chart, which is drawn again whenever the room for it changes.
class Drawing {
  constructor(figure) {
    this.figure = figure;
    this.source = figure.firstElementChild.textContent;
    this.work = Promise.resolve();
  }

  // Layouts run one after another, since each replaces the figure's content.
  fit(onPaper) {
    this.work = this.work
      .then(() => this.layOut(onPaper))
      .catch((error) => {
        this.figure.textContent = `This chart could not be drawn: ${error.message}`;
        console.error(error);
      })
      .finally(() => (this.figure.dataset.done = ""));
  }

  async layOut(onPaper) {
    const place = onPaper ? PAPER_WIDTH : this.figure.parentElement.clientWidth - (innerWidth > 600 ? 28 : 0);
    if (place <= 0 && this.result) return; // hidden for now, as in another tab of a notebook
    const leastScale = (font) => Math.min(1, (onPaper ? SMALLEST_ON_PAPER : SMALLEST_ON_SCREEN) / font);
    const spec = JSON.parse(this.source);
    if (!this.result || this.isNarrowed) await this.embed(spec);
    this.isNarrowed = false;
    for (let tries = 0; tries < 10 && place > 0; tries++) {
      const { width, font } = measured(this.figure);
      const sizes = { width, room: place / leastScale(font), onPaper };
      if (!(width > sizes.room) || !NARROWINGS.some((narrow) => narrow(spec, sizes))) break;
      this.isNarrowed = true;
      await this.embed(spec);
    }
    const { svg, width, font } = measured(this.figure);
    svg?.style.setProperty("min-width", `${width * leastScale(font)}px`);
    svg?.style.setProperty("--paper-width", `${width * Math.min(1, SMALLEST_ON_PAPER / font)}px`);
  }

  async embed(spec) {
    const controls = (spec.params ?? []).filter((param) => param.bind && "value" in param && !param.select);
    for (const param of this.result ? controls : []) param.value = this.result.view.signal(param.name);
    this.result?.finalize();
    this.result = await vegaEmbed(this.figure, structuredClone(spec), { renderer: "svg", actions: ACTIONS });
    mendDownloads(this.figure, this.result.view);
    equipExplorer(this.figure, spec, this.result.view);
    const svg = this.figure.querySelector("svg.marks");
    if (!svg) return;
    const frame = document.createElement("div");
    frame.className = "drawing";
    svg.replaceWith(frame);
    frame.append(svg);
    scrollCues.observe(frame);
  }
}

// Each figure holds its specification until the drawing takes its place.
const drawings = [...document.querySelectorAll("figure.chart")].map((figure) => new Drawing(figure));
const paper = matchMedia("print");
let laidOutFor;

function layOutAll(onPaper) {
  const target = onPaper ? "paper" : document.body.clientWidth;
  if (target === laidOutFor) return;
  laidOutFor = target;
  for (const drawing of drawings) drawing.fit(onPaper);
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => laidOutFor === "paper" || layOutAll(false), 150);
});
addEventListener("beforeprint", () => layOutAll(true));
addEventListener("afterprint", () => layOutAll(paper.matches));
paper.addEventListener("change", () => layOutAll(paper.matches));
layOutAll(paper.matches);
