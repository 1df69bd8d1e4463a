// Each figure holds its specification until the drawing takes its place.
for (const figure of document.querySelectorAll("figure.chart")) {
  const spec = JSON.parse(figure.firstElementChild.textContent);
  // The source and editor actions would send the data elsewhere.
  const actions = { export: true, source: false, compiled: false, editor: false };
  vegaEmbed(figure, spec, { renderer: "svg", actions, scaleFactor: 3 })
    .catch((error) => {
      figure.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    })
    .finally(() => (figure.dataset.done = ""));
}
