// The queues' timeline: predicted, beside measured where there are timings, with waits and the critical path.

import { arrowTip, fill, svg } from "./dom.js";
import { classesOf, labelOf, passes, plan, shownAs } from "./model.js";
import { AXIS_HEIGHT, isShown, timeAxis, timeBoxes } from "./plot.js";

const TRACK_GAP = 12;
const LANE_HEIGHT = 24;
const LEAST_TRACK = 15;
/** More arrows than this hide the passes, so they wait for a closer look. */
const MOST_WAITS = 150;

const timelineBody = document.querySelector("#timeline .body");
const hasMeasured = plan.slices.some((slice) => slice.measured);

const tracks = ["graphics", "compute", "transfer"]
  .flatMap((queue) => [false, true].map((measured) => ({ queue, measured })))
  .map(({ queue, measured }) => {
    const slices = plan.slices.filter((it) => passes[it.pass].queue === queue && Boolean(it.measured) === measured);
    const label = hasMeasured ? `${queue}, ${measured ? "measured" : "predicted"}` : queue;
    return { queue, measured, slices, label };
  })
  .filter((track) => track.slices.length > 0);

/** Gives each track a y and a lane height. The first lane, which is the busiest, keeps room for a label. */
function stackTracks(room) {
  for (const track of tracks) {
    track.lanes = track.slices.filter(isShown).reduce((most, slice) => Math.max(most, slice.lane + 1), 1);
  }
  const spare = room - tracks.length * (TRACK_GAP + LEAST_TRACK);
  const weight = (track) => Math.sqrt(track.lanes);
  const total = tracks.reduce((sum, track) => sum + weight(track), 0);
  let y = TRACK_GAP / 2;
  for (const track of tracks) {
    const height = Math.min(LEAST_TRACK + (Math.max(spare, 0) * weight(track)) / total, track.lanes * LANE_HEIGHT);
    const first = Math.max(height / track.lanes, track.lanes > 1 ? Math.min(LEAST_TRACK, height / 2) : 0);
    const other = (height - first) / Math.max(track.lanes - 1, 1);
    const top = y;
    track.place = (lane) =>
      lane === 0 ? { y: top, height: first } : { y: top + first + (lane - 1) * other, height: other };
    y += height + TRACK_GAP;
  }
  return y;
}

function waitArrows({ x }) {
  const placeOf = ({ queue, slice }) =>
    tracks.find((track) => track.queue === queue && !track.measured).place(isShown(slice) ? slice.lane : 0);
  const pairs = plan.waits.map((pair) => pair.map((id) => passes[id]));
  const shown = pairs.filter(([waiter, awaited]) => isShown({ start: awaited.slice.end, end: waiter.slice.start }));
  if (shown.length > MOST_WAITS) return [];
  return shown.map(([waiter, awaited]) => {
    const [source, target] = [placeOf(awaited), placeOf(waiter)];
    const isDown = target.y > source.y;
    const from = { x: x(awaited.slice.end), y: source.y + (isDown ? source.height : 0) };
    const to = { x: x(waiter.slice.start), y: target.y + (isDown ? 0 : target.height) };
    // Across the gap next to the target, so that the line crosses no label.
    const bend = { x: to.x, y: to.y + (isDown ? -1 : 1) * (TRACK_GAP - 4) };
    return [svg("path", { class: "wait", d: `M${from.x} ${from.y}V${bend.y}H${to.x}V${to.y}` }), arrowTip(bend, to)];
  });
}

export function drawTimeline() {
  const width = timelineBody.clientWidth;
  const height = Math.max(
    stackTracks(timelineBody.clientHeight - AXIS_HEIGHT - TRACK_GAP) + AXIS_HEIGHT,
    timelineBody.clientHeight,
  );
  const axis = timeAxis(width, height);
  const box = (track) => (slice) => {
    const item = shownAs(passes[slice.pass]);
    return { ...slice, ...track.place(slice.lane), item, classes: classesOf(item), label: labelOf(item) };
  };
  const labels = tracks.map((track) => svg("text", { class: "axis", x: 10, y: track.place(0).y + 8 }, track.label));
  const boxes = timeBoxes(
    axis,
    tracks.flatMap((track) => track.slices.map(box(track))),
  );
  const picture = fill(timelineBody.querySelector("svg"), axis.marks, labels, waitArrows(axis), boxes);
  picture.setAttribute("width", width);
  picture.setAttribute("height", height);
}
