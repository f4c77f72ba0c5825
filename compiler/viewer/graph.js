// The dependency graph, laid out by dagre. Of a large one, the part around the selection is drawn.

import { arrowTip, fill, labelledBox, svg, textWidth } from "./dom.js";
import { classesOf, labelOf, passes, plan, selection, shownAs } from "./model.js";

/** Up to this many nodes are all drawn. Past it, fewer: laying out must not hold a click up. */
const WHOLE_NODES = 160;
const NEAR_NODES = 40;
const NODE_HEIGHT = 22;

const graphView = document.getElementById("graph");
const graphBody = graphView.querySelector(".body");
let graphLayout;
let graphZoom = 1;

/** The nodes nearest to some passes, breadth first. */
function nodesAround(seeds) {
  const near = new Set(seeds.slice(0, NEAR_NODES / 2).map(shownAs));
  for (const node of near) {
    for (const other of (node.members ?? [node]).flatMap((pass) => pass.neighbours)) {
      if (near.size >= NEAR_NODES) return near;
      near.add(shownAs(other));
    }
  }
  return near;
}

/** The edges among some nodes, less each that a longer path implies. */
function edgesAmong(nodes) {
  const next = new Map([...nodes].map((node) => [node, new Map()]));
  for (const edge of plan.edges) {
    const [from, to] = [shownAs(passes[edge.from]), shownAs(passes[edge.to])];
    if (from === to || !nodes.has(from) || !nodes.has(to)) continue;
    if (!next.get(from).has(to)) next.get(from).set(to, { from, to, carries: [] });
    if (edge.resource !== undefined) next.get(from).get(to).carries.push(edge.resource);
  }
  const isImplied = ({ from, to }) => {
    const reached = new Set([...next.get(from).keys()].filter((node) => node !== to));
    for (const node of reached) if (node !== from) for (const other of next.get(node).keys()) reached.add(other);
    return reached.has(to);
  };
  const all = () => [...next.values()].flatMap((edges) => [...edges.values()]);
  for (const edge of all()) if (isImplied(edge)) next.get(edge.from).delete(edge.to);
  return all();
}

function layOut() {
  const all = new Set(passes.map(shownAs));
  const seeds = selection.passes.length > 0 ? selection.passes : passes.slice(0, 8);
  const nodes = all.size <= WHOLE_NODES ? all : nodesAround(seeds);
  const edges = edgesAmong(nodes);
  const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 12, edgesep: 6, ranksep: 28, marginx: 10, marginy: 10 });
  for (const node of nodes) {
    graph.setNode(node.key, { width: Math.min(textWidth(labelOf(node)) + 16, 240), height: NODE_HEIGHT });
  }
  for (const edge of edges) graph.setEdge(edge.from.key, edge.to.key, {});
  if (nodes.size > 0) dagre.layout(graph);
  const part = nodes.size < all.size ? `${nodes.size} of ${all.size}, around the selection; ` : "";
  graphView.querySelector(".note").textContent = `${part}implied edges are left out`;
  return { graph, nodes, edges, isWhole: nodes.size === all.size };
}

/** An edge goes straight through each row of nodes, where dagre left room for it, and bends only between rows. */
function edgeShape({ from, to, carries }) {
  const { graph } = graphLayout;
  const inRows = graph
    .edge(from.key, to.key)
    .points.slice(1, -1)
    .filter((_, n) => n % 2 === 1);
  const stops = [graph.node(from.key), ...inRows, graph.node(to.key)];
  const half = (Math.sign(stops.at(-1).y - stops[0].y) * NODE_HEIGHT) / 2;
  const bends = stops.slice(1).map(({ x, y }, n) => {
    const middle = (stops[n].y + y) / 2;
    return `V${stops[n].y + half}C${stops[n].x} ${middle} ${x} ${middle - half / 2} ${x} ${y - half * 1.5}`;
  });
  const end = { x: stops.at(-1).x, y: stops.at(-1).y - half };
  const isSelected = selection.item?.users ? carries.includes(selection.item.id) : [from, to].includes(selection.item);
  const look = isSelected ? "selected" : from.critical && to.critical ? "critical" : "";
  const classes = `edge ${look} ${carries.length > 0 ? "" : "order"}`;
  const line = svg("path", { class: classes, d: `M${stops[0].x} ${stops[0].y + half}${bends.join("")}V${end.y}` });
  return svg("g", { class: look }, line, arrowTip({ ...end, y: end.y - half }, end));
}

function nodeShape(node) {
  const { x, y, width, height } = graphLayout.graph.node(node.key);
  return labelledBox(node, classesOf(node), { x: x - width / 2, y: y - height / 2, width, height }, labelOf(node));
}

/** `change` is "scopes", "selection" or "size". */
export function drawGraph(change) {
  const isNew = !graphLayout || change === "scopes" || (change === "selection" && !graphLayout.isWhole);
  if (isNew) graphLayout = layOut();
  const { width = 0, height = 0 } = graphLayout.graph.graph();
  const picture = fill(
    graphBody.querySelector("svg"),
    graphLayout.edges.map(edgeShape),
    [...graphLayout.nodes].map(nodeShape),
  );
  picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
  picture.setAttribute("width", width * graphZoom);
  picture.setAttribute("height", height * graphZoom);
  const target = [".selected", ".related", ".critical", ""]
    .map((look) => picture.querySelector(`[data-item]${look}`))
    .find(Boolean);
  if (!target) return;
  const [inner, outer] = [target.getBoundingClientRect(), graphBody.getBoundingClientRect()];
  if (
    isNew ||
    inner.left < outer.left ||
    inner.right > outer.right ||
    inner.top < outer.top ||
    inner.bottom > outer.bottom
  ) {
    target.scrollIntoView({ block: "center", inline: "center" });
  }
}

for (const button of graphView.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => {
    graphZoom = Math.min(Math.max(graphZoom * Number(button.dataset.zoom), 0.1), 3);
    drawGraph("size");
  });
}
