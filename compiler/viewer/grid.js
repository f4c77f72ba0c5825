// The grid of passes by resources. Only the rows and columns in sight are drawn.

import { fill, fitted, labelledBox, svg } from "./dom.js";
import { classesOf, labelOf, passes, plan, resources, selection, shownAs } from "./model.js";

const CELL = 18;
const ROW_HEAD = 150;
const COLUMN_HEAD = 120;

const gridBody = document.querySelector("#grid .body");
let gridTable;

/** Columns are passes by predicted start, and then the culled ones. Rows are resources by first use. */
function makeTable() {
  const live = plan.slices.filter((slice) => !slice.measured).sort((a, b) => a.start - b.start);
  const ordered = [...live.map((slice) => passes[slice.pass]), ...passes.filter((pass) => !pass.queue)];
  const columns = [...new Set(ordered.map(shownAs))];
  const columnOf = new Map(columns.map((column, n) => [column, n]));
  const rows = new Map();
  const rowOf = (id) => rows.get(id) ?? rows.set(id, { resource: resources[id], cells: new Map(), life: [] }).get(id);
  for (const pass of ordered) {
    const column = columnOf.get(shownAs(pass));
    for (const [ids, letter] of [
      [pass.reads, "R"],
      [pass.writes, "W"],
    ]) {
      for (const row of ids.map(rowOf)) {
        if (row.cells.get(column) !== "W") row.cells.set(column, letter);
        if (pass.queue) row.life = [Math.min(row.life[0] ?? column, column), Math.max(row.life[1] ?? column, column)];
      }
    }
  }
  for (const resource of resources) rowOf(resource.id);
  return { columns, columnOf, rows: [...rows.values()] };
}

/** The first column and row in sight, and how many fit. */
const inSight = () => ({
  left: Math.round(gridBody.scrollLeft / CELL),
  top: Math.round(gridBody.scrollTop / CELL),
  across: Math.max(Math.floor((gridBody.clientWidth - ROW_HEAD) / CELL), 1),
  down: Math.max(Math.floor((gridBody.clientHeight - COLUMN_HEAD) / CELL), 1),
});

function scrollToSelection() {
  const { left, top, across, down } = inSight();
  const [pass] = selection.passes;
  const wanted = selection.item?.users ? selection.item.id : (pass?.writes[0] ?? pass?.reads[0]);
  const row = gridTable.rows.findIndex(({ resource }) => resource.id === wanted);
  const column = pass ? gridTable.columnOf.get(shownAs(pass)) : left;
  if (row >= 0 && (row < top || row >= top + down)) gridBody.scrollTop = (row - (down >> 1)) * CELL;
  if (column < left || column >= left + across) gridBody.scrollLeft = (column - (across >> 1)) * CELL;
}

function heading(item, band, place, room) {
  return svg(
    "g",
    { class: `heading ${classesOf(item)}`, "data-item": item.key },
    svg("title", {}, item.name),
    svg("rect", { class: "band", ...band }),
    svg("text", place, fitted(labelOf(item), room - 12)),
  );
}

function drawCells() {
  const { left, top, across, down } = inSight();
  const columns = gridTable.columns.slice(left, left + across);
  const [width, height] = [gridBody.clientWidth, gridBody.clientHeight];
  const x = (column) => ROW_HEAD + Math.min(Math.max(column - left, 0), across) * CELL;
  const heads = columns.map((column, n) => {
    const transform = `translate(${x(left + n) + CELL / 2} ${COLUMN_HEAD - 5}) rotate(-90)`;
    return heading(column, { x: x(left + n), y: 0, width: CELL, height }, { transform }, COLUMN_HEAD);
  });
  const lines = gridTable.rows.slice(top, top + down).map(({ resource, cells, life }, n) => {
    const y = COLUMN_HEAD + n * CELL;
    const cell = (column, at) => {
      const letter = cells.get(left + at);
      const classes = column.queue || column.members ? { R: "read", W: "write" }[letter] : "culled";
      const place = { x: x(left + at) + 1.5, y: y + 1.5, width: CELL - 3, height: CELL - 3 };
      return letter && labelledBox(column, classes, place, letter);
    };
    return [
      svg("path", { class: "rule", d: `M0 ${y}H${width}` }),
      heading(resource, { x: 0, y, width, height: CELL }, { x: 10, y: y + CELL / 2 }, ROW_HEAD),
      life.length > 0 && svg("path", { class: "life", d: `M${x(life[0] + 0.5)} ${y + CELL / 2}H${x(life[1] + 0.5)}` }),
      columns.map(cell),
    ];
  });
  const picture = fill(gridBody.querySelector("svg"), heads, lines);
  picture.setAttribute("width", width);
  picture.setAttribute("height", height);
}

export function drawGrid(change) {
  if (!gridTable || change === "scopes") gridTable = makeTable();
  const { style } = gridBody.querySelector(".extent");
  style.width = `${ROW_HEAD + (gridTable.columns.length + 1) * CELL}px`;
  style.height = `${COLUMN_HEAD + (gridTable.rows.length + 1) * CELL}px`;
  if (change !== "size") scrollToSelection();
  drawCells();
}

gridBody.addEventListener("scroll", drawCells);
