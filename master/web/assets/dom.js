// Making elements, and writing figures. A string always becomes a text node, never markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export const key = (text) => make("span", "key", text);
export const bound = (text) => key(text === "" ? '""' : text);
export const hint = (text) => make("div", "hint", text);

// What has not changed is left alone, and so is what the reader has selected.
export function fill(id, ...children) {
  const target = byId(id);
  const next = target.cloneNode(false);
  next.append(...children);
  const selection = getSelection();
  const selected = !selection.isCollapsed && target.contains(selection.anchorNode);
  if (!selected && !next.isEqualNode(target)) target.replaceChildren(...next.childNodes);
}

// Each column is [title, what to show of an item, class]. `list` is {count, items}.
export function grid(list, columns, ifEmpty) {
  if (list.count === 0) return make("p", "empty", ifEmpty);
  const head = make("tr", "", ...columns.map(([title, , kind]) => make("th", kind, title)));
  const rows = list.items.map((item) =>
    make("tr", "", ...columns.map(([, show, kind]) => make("td", kind, ...[show(item)].flat()))));
  return make("div", "", make("table", "", head, ...rows), ...more(list));
}

export const whole = (items) => ({count: items.length, items});
export const more = (list) =>
  list.count > list.items.length ? [hint(`and ${number(list.count - list.items.length)} more`)] : [];

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");
export const moment = (ms) => `${new Date(ms).toLocaleDateString("sv")} ${clock(ms)}`;

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.length; unit++) bytes /= 1024;
  return `${unit === 0 ? bytes : bytes.toFixed(1)} ${units[unit]}`;
}

// Okabe and Ito's palette, which most colour-blind readers can tell apart.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8ab1e"];
export const colourOf = (server) => COLOURS[server - 1] ?? `hsl(${server * 137.5} 45% 52%)`;

export function serverName(id) {
  const swatch = make("span", "swatch");
  swatch.style.background = colourOf(id);
  return make("span", "tight", swatch, id);
}
