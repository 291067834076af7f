// Hover and zoom for a report's charts. Each plot is drawn in seconds, so zooming only changes its viewBox.
const figures = [...document.querySelectorAll("figure")];
const plotOf = (figure) => figure.querySelector("svg svg");
const first = document.querySelector("svg svg");
const whole = [0, Number(first?.dataset.seconds)];
const working = first && [first.viewBox.baseVal.x, first.viewBox.baseVal.x + first.viewBox.baseVal.width];
let view = working;
let dragStart = null;

// A path holds only M, H and V: levels that last from one time to the next.
function levelsOf(path) {
  const levels = [];
  let time = 0;
  let value = 0;
  for (const [, command, one, other] of path.getAttribute("d").matchAll(/([MHV])([-\d.]+) ?([-\d.]*)/g)) {
    if (command === "M") [time, value] = [Number(one), -Number(other)];
    if (command === "V") value = -Number(one);
    if (command === "H") levels.push([time, (time = Number(one)), value]);
  }
  return levels;
}

function roundStep(range) {
  const power = 10 ** Math.floor(Math.log10(range / 5));
  return power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= range);
}

function show([start, end]) {
  const width = Math.min(Math.max(end - start, 0.05), whole[1]);
  start = Math.min(Math.max(start, 0), whole[1] - width);
  view = [start, start + width];
  const step = roundStep(width);
  for (const figure of figures) {
    const plot = plotOf(figure);
    Object.assign(plot.viewBox.baseVal, { x: start, width });
    const ticks = figure.querySelector(".ticks");
    ticks.replaceChildren();
    for (let count = Math.ceil(start / step); count * step <= view[1]; count++) {
      const tick = ticks.appendChild(document.createElementNS(ticks.namespaceURI, "text"));
      tick.setAttribute("x", plot.x.baseVal.value + (plot.width.baseVal.value * (count * step - start)) / width);
      tick.textContent = `${Number((count * step).toPrecision(9))} s`;
    }
  }
}

function timeAt(figure, event) {
  const fromScreen = figure.querySelector("svg").getScreenCTM().inverse();
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(fromScreen);
  const plot = plotOf(figure);
  const share = (x - plot.x.baseVal.value) / plot.width.baseVal.value;
  return view[0] + Math.min(Math.max(share, 0), 1) * (view[1] - view[0]);
}

function point(time) {
  const start = Math.min(time, dragStart ?? time);
  const width = Math.max(Math.abs(time - (dragStart ?? time)), (view[1] - view[0]) / 800);
  for (const figure of figures) {
    const cursor = figure.querySelector(".cursor");
    cursor.setAttribute("x", start);
    cursor.setAttribute("width", width);
    const parts = [];
    for (const path of figure.querySelectorAll("path")) {
      const level = (path.levels ??= levelsOf(path)).find(([from, to]) => from <= time && time < to);
      parts.push(`${path.dataset.name} ${level ? level[2] : "not measured"}`);
    }
    for (const mark of figure.querySelectorAll(".marks rect")) {
      const since = time - mark.x.baseVal.value;
      if (since >= 0 && since < mark.width.baseVal.value) parts.push(mark.parentNode.firstChild.textContent);
    }
    figure.querySelector("output").textContent = `${time.toFixed(2)} s: ${parts.join(", ")}`;
  }
}

for (const figure of figures) {
  const drawing = figure.querySelector("svg");
  drawing.onpointermove = (event) => point(timeAt(figure, event));
  drawing.onpointerdown = (event) => {
    dragStart = timeAt(figure, event);
    drawing.setPointerCapture(event.pointerId);
  };
  drawing.onpointerup = (event) => {
    const time = timeAt(figure, event);
    const range = [Math.min(dragStart ?? time, time), Math.max(dragStart ?? time, time)];
    dragStart = null;
    if (range[1] - range[0] > (view[1] - view[0]) / 100) show(range);
    point(timeAt(figure, event));
  };
  drawing.ondblclick = () => show(working);
}
for (const button of document.querySelectorAll("button")) {
  button.onclick = () => show(button.value === "whole" ? whole : working);
}
