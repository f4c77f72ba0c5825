// What the timeline and the heap share: one axis of time, zoomed and moved together, and boxes along it.

import { addTo, labelledBox, svg } from "./dom.js";
import { plan } from "./model.js";

export const GUTTER = 132;
export const AXIS_HEIGHT = 20;
const MARGIN = 28;

const frameEnd = [...plan.slices, ...plan.blocks].reduce((end, it) => Math.max(end, it.end), 0) || 1;
const shownTime = { start: 0, length: frameEnd };

export const isShown = ({ start, end }) => end >= shownTime.start && start <= shownTime.start + shownTime.length;

function showTime(start, length) {
  shownTime.length = Math.min(Math.max(length, frameEnd * 1e-7), frameEnd);
  shownTime.start = Math.min(Math.max(start, 0), frameEnd - shownTime.length);
}

/** Moves the axis, and zooms in if it must, until something with a start and an end can be seen. */
export function revealTime({ start, end }) {
  const length = end > start && shownTime.length > (end - start) * 100 ? (end - start) * 25 : shownTime.length;
  if (length < shownTime.length || end < shownTime.start || start > shownTime.start + length) {
    showTime((start + end - length) / 2, length);
  }
}

/** Zooms with the wheel, moves by dragging, and shows all on a double click. */
export function steerTime(body, redraw) {
  const across = () => body.clientWidth - GUTTER - MARGIN;
  body.addEventListener("wheel", (event) => {
    const at = (event.clientX - body.getBoundingClientRect().left - GUTTER) / across();
    if (at < 0) return;
    event.preventDefault();
    const length = Math.min(shownTime.length * 2 ** (event.deltaY / 300), frameEnd);
    showTime(shownTime.start + at * (shownTime.length - length), length);
    redraw();
  });
  body.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || Math.abs(event.movementX) < 2) return;
    showTime(shownTime.start - (event.movementX / across()) * shownTime.length, shownTime.length);
    redraw();
  });
  body.addEventListener("dblclick", () => {
    showTime(0, frameEnd);
    redraw();
  });
}

/** Round values in a range, no more than about `most`. */
export function ticks(start, length, most) {
  const least = length / Math.max(most, 1);
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least);
  const first = Math.ceil(start / step);
  const count = Math.floor((start + length) / step) - first + 1;
  return Array.from({ length: count }, (_, n) => Number(((first + n) * step).toPrecision(10)));
}

/** The axis for a plot of this size. `x` clamps to what is shown. */
export function timeAxis(width, height) {
  const across = width - GUTTER - MARGIN;
  const x = (time) => GUTTER + Math.min(Math.max((time - shownTime.start) / shownTime.length, 0), 1) * across;

  const marks = ticks(shownTime.start, shownTime.length, across / 110).map((time) => [
    svg("path", { class: "rule", d: `M${x(time)} 0V${height - AXIS_HEIGHT}` }),
    svg("text", { class: "axis", x: x(time), y: height - AXIS_HEIGHT / 2, "text-anchor": "middle" }, `${time} µs`),
  ]);
  return { x, marks };
}

/** Boxes with an item, classes, a start, an end, a y and a height. Those too small to point at become one shape. */
export function timeBoxes({ x }, boxes) {
  const crowds = new Map();
  const alone = [];
  const onTop = [];
  for (const { item, classes, label, start, end, y, height } of boxes.filter(isShown)) {
    const place = { x: x(start), y, width: Math.max(x(end) - x(start), 1), height: Math.max(height, 1) };
    if (classes.includes("selected")) {
      const atLeast = { width: Math.max(place.width, 3), height: Math.max(place.height, 3) };
      onTop.push(labelledBox(item, classes, { ...place, ...atLeast }, label));
    } else if (place.width * place.height >= 24 && place.width >= 2) {
      alone.push(labelledBox(item, classes, place, label));
    } else {
      const size = `h${place.width.toFixed(0)}v${place.height.toFixed(0)}h-${place.width.toFixed(0)}z`;
      addTo(crowds, classes, `M${place.x.toFixed(0)} ${y.toFixed(0)}${size}`);
    }
  }
  const crowd = ([classes, shapes]) => svg("path", { class: `crowd ${classes}`, d: [...new Set(shapes)].join("") });
  return [[...crowds].map(crowd), alone, onTop];
}
