// Small helpers for building the page. Strings become text nodes, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

/** Replace an element's children. Lists are flattened, and false, null and undefined are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** Make these an element's children without moving those that are in place, which would take the focus from them. */
export function arrange(element, children) {
  for (const child of [...element.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, at) => element.children[at] === child || element.insertBefore(child, element.children[at]));
}

/** Make an HTML element. An attribute whose name starts with "on" is a listener. */
export function h(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function paragraphs(texts) {
  return texts.map((text) => h("p", {}, text));
}

const ICONS = {
  play: "M4 2l10 6-10 6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
  step: "M3 2l8 6-8 6zM11 2h2v12h-2z",
  reset: "M2 2h2v12H2zM9 3v10L4 8zM15 3v10l-6-5z",
  plus: "M7 3h2v4h4v2H9v4H7V9H3V7h4z",
  minus: "M3 7h10v2H3z",
  fit: "M2 2h5v2H4v3H2zM14 2v5h-2V4H9V2zM2 9h2v3h3v2H2zM14 9v5H9v-2h3V9z",
  close: "M3 2l5 5 5-5 1 1-5 5 5 5-1 1-5-5-5 5-1-1 5-5-5-5z",
  download: "M8 11l4-4.5H9V1H7v5.5H4zM2 13h12v2H2z",
  upload: "M8 1l4 4.5H9V11H7V5.5H4zM2 13h12v2H2z",
  theme: "M8 1a7 7 0 000 14A7 7 0 008 1zm0 1.5a5.5 5.5 0 010 11z",
};

export function icon(name) {
  return svg("svg", { viewBox: "0 0 16 16", class: "abm-icon", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
}

export function clamp(value, lowest, highest) {
  return Math.min(Math.max(value, lowest), highest);
}

/** JSON has no infinity, so the server sends the largest number in its place. */
export function isInfinite(value) {
  return Math.abs(value) > 1e300;
}

const MOST_DIGITS = 12;
const FORMATS = [];

export function figure(value, digits = 0) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  FORMATS[digits] ??= new Intl.NumberFormat("en-US", options);
  return FORMATS[digits].format(isInfinite(value) ? value * Infinity : value).replace("-", "−");
}

/** Return how many decimals show a sum of money: enough that a small one is never taken for nothing. */
function moneyDigits(value) {
  return value > 0 && value < 1 ? clamp(1 - Math.floor(Math.log10(value)), 3, MOST_DIGITS) : 2;
}

export function money(value) {
  return figure(value, moneyDigits(value)).replace(/(\.\d\d+?)0+$/, "$1");
}

/** Return the least sum that `money` shows exactly and that is at least this one. */
export function roundedUp(value) {
  const scale = 10 ** moneyDigits(value);
  const nearest = Math.round(value * scale);
  return (nearest / scale >= value ? nearest : nearest + 1) / scale;
}

export function percent(share) {
  return `${figure(100 * share)}%`;
}

export function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function save(content, name) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
