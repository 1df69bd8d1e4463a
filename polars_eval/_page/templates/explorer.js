// Makes the threshold explorer's slider show the threshold instead of its step number, to screen
// readers too, and adds buttons that go to the best and the current threshold.
function equipExplorer(figure, spec, view) {
  const slider = figure.querySelector('input[name="threshold_step"]');
  const stops = spec.datasets?.[spec.data?.name];
  if (!slider || !stops) return;

  const shown = document.createElement("span");
  shown.ariaHidden = "true";
  slider.nextElementSibling.replaceWith(shown);
  slider.previousElementSibling.textContent = "Threshold";
  const ownStops = () => stops.filter((stop) => stop.sweep === view.signal("sweep"));
  function moveTo(stop) {
    view.signal("threshold_step", stop.step).runAsync();
    figure.dispatchEvent(new Event("change"));
  }

  const buttons = ["best", "current"].map((mark) => {
    const button = document.createElement("button");
    button.type = "button"; // the controls are a form, which must not be sent
    button.addEventListener("click", () => moveTo(ownStops().find((stop) => stop[mark])));
    slider.closest(".vega-bindings").append(button);
    return [mark, button];
  });

  function update() {
    const step = view.signal("threshold_step");
    const stop = ownStops().find((each) => each.step <= step && step < each.until);
    shown.textContent = stop.threshold;
    slider.setAttribute("aria-valuetext", stop.threshold);
    for (const [mark, button] of buttons) {
      const marked = ownStops().find((each) => each[mark]);
      button.hidden = !marked;
      button.textContent = marked ? `Go to the ${marked[mark]}` : "";
    }
  }

  view.addSignalListener("threshold_step", update);
  view.addSignalListener("sweep", () => {
    update();
    view.runAfter(() => moveTo(ownStops().find((stop) => stop.start)));
  });
  update();
}
