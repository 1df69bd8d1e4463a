// Opens a chart's tooltips on a tap, and on a line chart shows and marks the point that is nearest.

const REACH = 30; // pixels
let markedPoint;

function closeTooltip() {
  markedPoint?.setAttribute("opacity", 0);
  document.getElementById("vg-tooltip-element")?.classList.remove("visible");
}

// Vega keeps each element's item of the scene in `__data__`.
function nearestTo(event, points) {
  const matrices = new Map();
  let [nearest, least] = [undefined, REACH];
  for (const point of points) {
    const { parentNode: group, __data__: item } = point;
    if (!matrices.has(group)) matrices.set(group, group.getScreenCTM());
    const { x, y } = new DOMPoint(item.x, item.y).matrixTransform(matrices.get(group));
    const distance = Math.hypot(x - event.clientX, y - event.clientY);
    if (distance < least) [nearest, least] = [point, distance];
  }
  return nearest;
}

function equipTooltips(svg, view) {
  // A line's points are invisible dots that overlap, and Vega would show whichever lies on top.
  const points = [...svg.querySelectorAll('.mark-symbol > path[opacity="0"]')].filter((e) => e.__data__.tooltip);
  for (const point of points) point.style.pointerEvents = "none";

  function open(event) {
    const point = nearestTo(event, points);
    const item = (point ?? event.target).__data__;
    closeTooltip();
    markedPoint = point;
    point?.setAttribute("opacity", 1);
    if (item?.tooltip) view.tooltip()(null, event, item, item.tooltip);
  }

  svg.addEventListener("click", open); // a finger never hovers
  if (points.length) svg.addEventListener("pointermove", open);
  svg.addEventListener("pointerleave", closeTooltip);
}

addEventListener("pointerdown", closeTooltip);

// After a tap the browser reports that a mouse has left, at which Vega would close the tooltip.
let pointerType;
for (const type of ["pointerdown", "pointermove"]) addEventListener(type, (event) => (pointerType = event.pointerType));
addEventListener("mouseout", (event) => pointerType === "touch" && event.stopPropagation(), true);
