// Ties the views together: a click anywhere selects, and every view is drawn again.

import { drawGraph } from "./graph.js";
import { drawGrid } from "./grid.js";
import { drawHeap } from "./heap.js";
import { itemOf, plan, select, selection } from "./model.js";
import { revealTime, steerTime } from "./plot.js";
import { drawSide } from "./side.js";
import { drawTimeline } from "./timeline.js";

function drawAll(change) {
  for (const draw of [drawGraph, drawGrid, drawTimeline, drawHeap, drawSide]) draw(change);
}

function choose(item) {
  const hiding = item?.scopes?.filter((scope) => scope.collapsed) ?? [];
  for (const scope of hiding) scope.collapsed = false;
  select(item);
  const block = item?.users && plan.blocks.find((block) => block.resource === item.id);
  const time = block || selection.passes.find((pass) => pass.slice)?.slice;
  if (time) revealTime(time);
  drawAll(hiding.length > 0 ? "scopes" : "selection");
}

function toggleScope(scope) {
  scope.collapsed = !scope.collapsed;
  select(scope);
  drawAll("scopes");
}

function toggleExpanded(button) {
  button.textContent = button.closest(".view").classList.toggle("expanded") ? "Restore" : "Expand";
  drawAll("size");
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-item], [data-scope], .expand, #title");
  if (!target) return;
  if (target.dataset.scope) toggleScope(itemOf(target.dataset.scope));
  else if (target.matches(".expand")) toggleExpanded(target);
  else choose(target.dataset.item && itemOf(target.dataset.item));
});
document.addEventListener("keydown", (event) => event.key === "Escape" && choose(undefined));
window.addEventListener("resize", () => drawAll("size"));

let pendingFrame;
for (const body of document.querySelectorAll("#timeline .body, #heap .body")) {
  steerTime(body, () => {
    cancelAnimationFrame(pendingFrame);
    pendingFrame = requestAnimationFrame(() => {
      drawTimeline();
      drawHeap();
    });
  });
}

document.title = `${plan.title} - Framewright`;
document.getElementById("title").textContent = plan.title;
drawAll("scopes");
