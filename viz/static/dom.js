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

const FORMATS = [0, 1, 2, 3].map((digits) => {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" };
  return new Intl.NumberFormat("en-US", options);
});

export function figure(value, digits = 0) {
  return FORMATS[digits].format(isInfinite(value) ? value * Infinity : value).replace("-", "−");
}

/** A sum of money. One too small for its digits is not shown as nothing. */
export function money(value) {
  return value > 0 && value < 0.0005 ? "<0.001" : figure(value, value > 0 && value < 1 ? 3 : 2);
}

export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Copy bytes from Python into a typed array. They may arrive at any alignment. */
export function unpack(Type, bytes) {
  return new Type(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength));
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
