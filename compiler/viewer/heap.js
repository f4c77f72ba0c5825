// The transient heaps, one above the other, as offset against time, with the curve of live bytes.

import { fill, svg } from "./dom.js";
import { classesOf, plan, resources } from "./model.js";
import { AXIS_HEIGHT, GUTTER, ticks, timeAxis, timeBoxes } from "./plot.js";

/** The curve has a strip of its own above the heaps, where it crosses no label. */
const CURVE_SHARE = 0.18;
const CURVE_GAP = 10;

const heapBody = document.querySelector("#heap .body");

const heapBases = [0];
for (const bytes of plan.heaps) heapBases.push(heapBases.at(-1) + bytes);
const heapBytes = heapBases.at(-1);

/** Each time at which the live bytes change, with their new sum. */
const liveBytes = plan.blocks
  .flatMap(({ start, end, bytes }) => [
    { time: start, bytes },
    { time: end, bytes: -bytes },
  ])
  .sort((a, b) => a.time - b.time || a.bytes - b.bytes);
for (let n = 1; n < liveBytes.length; n++) liveBytes[n].bytes += liveBytes[n - 1].bytes;

/** One point for each column of pixels: the most that is alive in it, and what is left after it. */
function liveCurve(x, y) {
  const columns = new Map();
  for (const [n, { time, bytes }] of liveBytes.entries()) {
    if (liveBytes[n + 1]?.time === time) continue;
    const column = Math.round(x(time));
    columns.set(column, {
      most: column > GUTTER ? Math.max(columns.get(column)?.most ?? 0, bytes) : bytes,
      last: bytes,
    });
  }
  const right = Math.round(x(Number.POSITIVE_INFINITY));
  const steps = [...columns].map(
    ([column, { most, last }]) => `H${column}${column < right ? `V${y(most)}V${y(last)}` : ""}`,
  );
  return svg("path", { class: "curve", d: `M${GUTTER} ${y(0)}${steps.join("")}V${y(0)}` });
}

function heapShapes(width, height) {
  const axis = timeAxis(width, height);
  const strip = height * CURVE_SHARE;
  const scale = (height - AXIS_HEIGHT - strip - CURVE_GAP) / heapBytes;
  const y = (bytes) => height - AXIS_HEIGHT - bytes * scale;
  const [unit, unitBytes] = heapBytes < 2 ** 20 ? ["KiB", 2 ** 10] : ["MiB", 2 ** 20];
  const offsets = ticks(0, heapBytes / unitBytes, height / 36).map((value) =>
    svg("text", { class: "axis", x: GUTTER - 26, y: y(value * unitBytes), "text-anchor": "end" }, `${value} ${unit}`),
  );
  const borders = heapBases.map((base) => `M${GUTTER} ${y(base)}H${axis.x(Number.POSITIVE_INFINITY)}`);
  const boxes = plan.blocks.map(({ resource, heap, offset, bytes, start, end }) => {
    const item = resources[resource];
    return {
      item,
      classes: `block ${classesOf(item)}`,
      start,
      end,
      y: y(heapBases[heap] + offset + bytes),
      height: bytes * scale,
    };
  });
  return [
    axis.marks,
    offsets,
    svg("path", { class: "life", d: borders.join("") }),
    timeBoxes(axis, boxes),
    liveCurve(axis.x, (bytes) => strip * (1 - bytes / heapBytes)),
    svg("text", { class: "axis", x: GUTTER - 26, y: strip / 2, "text-anchor": "end" }, "live bytes"),
  ];
}

export function drawHeap() {
  const [width, height] = [heapBody.clientWidth, heapBody.clientHeight];
  const nothing = svg("text", { class: "axis", x: 10, y: 12 }, "This frame needs no transient memory.");
  const picture = fill(heapBody.querySelector("svg"), heapBytes > 0 ? heapShapes(width, height) : nothing);
  picture.setAttribute("width", width);
  picture.setAttribute("height", height);
}
