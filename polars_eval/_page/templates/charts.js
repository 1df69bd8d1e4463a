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

// Narrows the drawn specification, and draws it again with `embed`, until it fits `place` pixels with readable text.
// Returns whether it had to be narrowed.
async function narrowed(spec, element, embed, place, onPaper) {
  let tries = 0;
  for (; tries < 10 && place > 0; tries++) {
    const { width, font } = measured(element);
    const sizes = { width, room: place / leastScale(font, onPaper), onPaper };
    if (!(width > sizes.room) || !NARROWINGS.some((narrow) => narrow(spec, sizes))) break;
    await embed(spec);
  }
  const { svg, width, font } = measured(element);
  svg?.style.setProperty("min-width", `${width * leastScale(font, false)}px`);
  svg?.style.setProperty("--paper-width", `${width * leastScale(font, true)}px`);
  return tries > 0;
}

function leastScale(font, onPaper) {
  return Math.min(1, (onPaper ? SMALLEST_ON_PAPER : SMALLEST_ON_SCREEN) / font);
}

// One chart, which is drawn again whenever the room for it changes.
// A browser counts its pages as soon as printing starts, and does not wait for a drawing. So the
// drawing for paper is made beforehand, and only changes places with that for the screen.
class Drawing {
  constructor(figure) {
    this.figure = figure;
    this.source = figure.firstElementChild.textContent;
    this.work = Promise.resolve();
    figure.addEventListener("change", () => this.queue(() => this.drawForPaper()));
  }

  // Layouts run one after another, since each replaces the figure's content.
  queue(task) {
    this.work = this.work.then(task).catch((error) => {
      this.figure.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    });
    return this.work;
  }

  // The specification, with its controls where the reader has left them.
  spec() {
    const spec = JSON.parse(this.source);
    const controls = (spec.params ?? []).filter((param) => param.bind && "value" in param && !param.select);
    for (const param of this.result ? controls : []) param.value = this.result.view.signal(param.name);
    return spec;
  }

  async drawForScreen() {
    const place = this.figure.closest("section").clientWidth - (innerWidth > 600 ? 28 : 0);
    if (place <= 0 && this.result) return; // hidden for now, as in another tab of a notebook
    const spec = this.spec();
    if (!this.result || this.isNarrowed) await this.embed(spec);
    this.natural ??= measured(this.figure);
    this.isNarrowed = await narrowed(spec, this.figure, (each) => this.embed(each), place, false);
    if (this.isNarrowed && !this.forPaper) await this.drawForPaper();
  }

  async drawForPaper() {
    const { width, font } = this.natural;
    if (!this.isNarrowed && width * leastScale(font, true) <= PAPER_WIDTH) return;
    const sheet = document.createElement("div");
    const embed = async (spec) => {
      (await vegaEmbed(sheet, structuredClone(spec), { renderer: "svg", actions: false })).finalize();
    };
    const spec = this.spec();
    await embed(spec);
    await narrowed(spec, sheet, embed, PAPER_WIDTH, true);
    this.forPaper = sheet.querySelector("svg.marks");
  }

  show(onPaper) {
    const wanted = (onPaper && this.forPaper) || this.forScreen;
    if (wanted && !wanted.isConnected) this.figure.querySelector(".drawing")?.replaceChildren(wanted);
  }

  async embed(spec) {
    this.result?.finalize();
    this.result = await vegaEmbed(this.figure, structuredClone(spec), { renderer: "svg", actions: ACTIONS });
    mendDownloads(this.figure, this.result.view);
    equipExplorer(this.figure, spec, this.result.view);
    this.forScreen = this.figure.querySelector("svg.marks");
    if (!this.forScreen) return;
    equipTooltips(this.forScreen, this.result.view);
    const frame = document.createElement("div");
    frame.className = "drawing";
    this.forScreen.replaceWith(frame);
    frame.append(this.forScreen);
    scrollCues.observe(frame);
  }
}

// Each figure holds its specification until the drawing takes its place.
const drawings = [...document.querySelectorAll("figure.chart")].map((figure) => new Drawing(figure));
let laidOutFor = document.body.clientWidth;
let isPrinting = paper.matches;

for (const drawing of drawings) {
  drawing
    .queue(async () => {
      await drawing.drawForScreen();
      if (!drawing.forPaper) await drawing.drawForPaper();
      drawing.show(isPrinting);
    })
    .then(() => (drawing.figure.dataset.done = ""));
}

printListeners.push((onPaper) => {
  isPrinting = onPaper;
  for (const drawing of drawings) drawing.show(onPaper);
});

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => {
    if (isPrinting || laidOutFor === document.body.clientWidth) return;
    laidOutFor = document.body.clientWidth;
    for (const drawing of drawings) drawing.queue(() => drawing.drawForScreen());
  }, 150);
});
