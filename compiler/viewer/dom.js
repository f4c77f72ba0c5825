// Makes elements. Text only ever becomes text nodes, so a name can hold anything.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/** Replaces an element's children with nested arrays of nodes and strings. Falsy ones are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Number.POSITIVE_INFINITY)) if (child) element.append(child);
  return element;
}

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "11px system-ui, sans-serif";

export const textWidth = (text) => ruler.measureText(text).width;

/** The text, less as much of its middle as it takes to fit. Empty if too little would be left. */
export function fitted(text, width) {
  if (width < 8) return "";
  if (textWidth(text) <= width) return text;
  const letters = [...text];
  for (let kept = Math.min(letters.length - 1, Math.floor(width / 4)); kept >= 7; kept--) {
    const short = `${letters.slice(0, kept - Math.floor(kept / 3)).join("")}…${letters.slice(-Math.floor(kept / 3)).join("")}`;
    if (textWidth(short) <= width) return short;
  }
  return "";
}

/** A rectangle that stands for an item, with as much of its label as fits. */
export function labelledBox(item, classes, { x, y, width, height }, label = item.name) {
  const text = height >= 13 && fitted(label, width - 4);
  return svg(
    "g",
    { class: classes, "data-item": item.key },
    svg("title", {}, item.name),
    svg("rect", { class: "box", x, y, width, height, rx: 2 }),
    text && svg("text", { x: x + width / 2, y: y + height / 2, "text-anchor": "middle" }, text),
  );
}

/** The head of an arrow that comes from one point and ends at another. */
export function arrowTip(from, to) {
  const angle = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  return svg("path", { class: "tip", d: "M0 0L-6 -3V3Z", transform: `translate(${to.x} ${to.y}) rotate(${angle})` });
}

/** Adds a value to a map of lists. */
export function addTo(lists, key, value) {
  if (lists.has(key)) lists.get(key).push(value);
  else lists.set(key, [value]);
}
