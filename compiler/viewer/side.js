// The side panel: search, the scopes, and the explanation of what is selected.

import { fill, html } from "./dom.js";
import { itemOf, labelOf, passes, plan, resources, scopes, selection } from "./model.js";

const MOST_RESULTS = 12;
const MOST_MEMBERS = 100;
const MOST_SCOPES = 500;

const searchBox = document.getElementById("search");
let explanations;

const link = (item) => html("button", { type: "button", class: "link", "data-item": item.key }, labelOf(item));

/** A sentence's nodes. In it, `{p7}` stands for a pass, `{r7}` for a resource, and backticks quote a keyword. */
function sentence(text) {
  return text.split(/(\{[pr]\d+\}|`[a-z_]+`)/).map((piece, n) => {
    if (n % 2 === 0) return piece;
    const inner = piece.slice(1, -1);
    if (piece[0] === "`") return html("code", {}, inner);
    return itemOf(inner) ? link(itemOf(inner)) : piece;
  });
}

const section = (heading, texts) =>
  texts.length > 0 && [html("h3", {}, heading), texts.map((text) => html("p", {}, sentence(text)))];

/** A sentence from the row of its phrase and the numbers that fill it. */
function unpacked(packed) {
  const [row, ...numbers] = packed.split(" ");
  return explanations.phrases[row].replaceAll("\u0001", () => numbers.shift() ?? "");
}

function explanationOf(item) {
  if (!item) {
    const figures = Object.entries(plan.figures).map(([label, line]) => section(label, [line]));
    return [html("h2", {}, "Select a pass or a resource"), figures, section("Advice", plan.advice)];
  }
  if (item.members) {
    const toggle = html(
      "button",
      { type: "button", class: "link", "data-scope": item.key },
      item.collapsed ? "Expand" : "Collapse",
    );
    const members = item.members.slice(0, MOST_MEMBERS).map((pass) => `{${pass.key}}`);
    return [html("h2", {}, `Scope ${labelOf(item)}`), toggle, section("Passes", members)];
  }
  explanations ??= JSON.parse(document.getElementById("explanations").textContent);
  const [[title], ...sections] = explanations[item.key[0]][item.id]
    .split("|")
    .map((part) => part.split(",").map(unpacked));
  return [html("h2", {}, sentence(title)), sections.map(([heading, ...texts]) => section(heading, texts))];
}

function drawResults() {
  const query = searchBox.value.toLowerCase();
  const found = query ? [...passes, ...resources].filter((item) => item.name.toLowerCase().includes(query)) : [];
  found.sort((a, b) => a.name.length - b.name.length);
  const more =
    found.length > MOST_RESULTS
      ? `and ${found.length - MOST_RESULTS} more`
      : query && found.length === 0 && "Nothing found";
  const result = (item) => html("li", {}, link(item), item.users ? " (resource)" : " (pass)");
  fill(document.getElementById("results"), found.slice(0, MOST_RESULTS).map(result), more && html("li", {}, more));
}

function drawScopes() {
  const isOpen = (scope) => !scope.members[0].scopes.slice(0, scope.depth).some((outer) => outer.collapsed);
  const shown = scopes.filter(isOpen).sort((a, b) => (a.name < b.name ? -1 : 1));
  const row = (scope) => {
    const state = { "aria-expanded": !scope.collapsed, "aria-label": `Expand or collapse ${scope.name}` };
    const toggle = html(
      "button",
      { type: "button", "data-scope": scope.key, ...state },
      scope.collapsed ? "[+] " : "[−] ",
    );
    return html("li", { style: `padding-left: ${scope.depth + 1}em` }, toggle, " ", link(scope));
  };
  const more = shown.length > MOST_SCOPES && html("li", {}, `and ${shown.length - MOST_SCOPES} more`);
  document.getElementById("scopes").hidden = scopes.length === 0;
  fill(document.querySelector("#scopes ul"), shown.slice(0, MOST_SCOPES).map(row), more);
}

export function drawSide(change) {
  if (change === "scopes") drawScopes();
  fill(document.getElementById("explanation"), explanationOf(selection.item));
}

searchBox.addEventListener("input", drawResults);
searchBox.addEventListener(
  "keydown",
  (event) => event.key === "Enter" && document.querySelector("#results button")?.click(),
);
