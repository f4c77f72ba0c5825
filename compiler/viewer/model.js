// The plan's items (passes, resources and scopes), and what is selected and collapsed.

export const plan = JSON.parse(document.getElementById("plan").textContent);

export const passes = plan.passes.map((pass, id) => ({ ...pass, id, key: `p${id}`, neighbours: [] }));
export const resources = plan.resources.map((name, id) => ({ name, id, key: `r${id}`, users: [] }));

/** Each `/`-separated prefix of a pass's name, outer ones first. */
export const scopes = [];

const MOST_DEPTH = 16;
const scopeNamed = new Map();
for (const pass of passes) {
  const parts = pass.name.split("/").slice(0, -1).slice(0, MOST_DEPTH);
  pass.scopes = parts.map((_, depth) => {
    const name = `${parts.slice(0, depth + 1).join("/")}/`;
    if (!scopeNamed.has(name)) {
      scopeNamed.set(name, { name, depth, key: `s${scopes.length}`, members: [], collapsed: false });
      scopes.push(scopeNamed.get(name));
    }
    scopeNamed.get(name).members.push(pass);
    return scopeNamed.get(name);
  });
  for (const id of new Set([...pass.reads, ...pass.writes])) resources[id].users.push(pass);
}
for (const { from, to } of plan.edges) {
  passes[from].neighbours.push(passes[to]);
  passes[to].neighbours.push(passes[from]);
}
for (const id of plan.critical) passes[id].critical = true;
for (const slice of plan.slices) if (!slice.measured) passes[slice.pass].slice = slice;

export const itemOf = (key) => ({ p: passes, r: resources, s: scopes })[key[0]]?.[key.slice(1)];

/** What is drawn for a pass: its outermost collapsed scope, or itself. */
export const shownAs = (pass) => pass.scopes.find((scope) => scope.collapsed) ?? pass;

export const labelOf = (item) => (item.members ? `${item.name} (${item.members.length})` : item.name);

/** The selected item, the passes that stand for it, and all that is highlighted with it. */
export const selection = { item: undefined, passes: [], related: new Set() };

export function select(item) {
  const own = item?.users ?? item?.members ?? (item ? [item] : []);
  const used = (pass) => [...pass.reads, ...pass.writes].map((id) => resources[id]);
  const related = item?.users ? own : own.flatMap((pass) => [pass, ...pass.neighbours, ...used(pass)]);
  const shown = related.map((other) => (other.scopes ? shownAs(other) : other));
  Object.assign(selection, { item, passes: own, related: new Set(shown) });
}

export function classesOf(item) {
  const look = item.members ? "scope" : item.users ? "" : (item.queue ?? "culled");
  const mark = item === selection.item ? "selected" : selection.related.has(item) ? "related" : "";
  return `${look} ${item.critical ? "critical" : ""} ${mark}`;
}
