// Line charts by step.
import { clamp, figure, fill, h, svg } from "./dom.js";

const PLOT_MARGIN = { left: 44, right: 20, top: 8, bottom: 20 };
const PIXELS_PER_TICK = 18;
const axisFormat = (notation) => [notation, new Intl.NumberFormat("en-US", { notation, maximumSignificantDigits: 4 })];
const AXIS_FORMATS = Object.fromEntries(["standard", "compact", "scientific"].map(axisFormat));

/** Return round numbers, at least `least` apart, that cover low to high in about `count` steps. */
function ticks(low, high, count, least) {
  const rough = Math.max((high - low) / count, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step - 1e-9), 1);
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
}

function isValue(value) {
  return typeof value === "number";
}

/** Return a line's points. Where steps share a pixel, only the lowest and the highest show. */
function visiblePoints(values, pixels) {
  const stepsPerPixel = Math.ceil(values.length / Math.max(pixels, 1));
  const points = [];
  for (let start = 0; start < values.length; start += stepsPerPixel) {
    const some = values.slice(start, start + stepsPerPixel);
    const known = some.filter(isValue);
    if (known.length === 0) continue;
    const extremes = new Set([some.indexOf(Math.min(...known)), some.indexOf(Math.max(...known))]);
    for (const at of [...extremes].sort((one, other) => one - other)) points.push([start + at, some[at]]);
  }
  return points;
}

/** Return a line for each policy, of one of the measures in `rows`. */
export function policyLines(run, rows, measure) {
  const values = (index) => rows.map((row) => row.policies[index][measure]);
  return run.policies.map(({ label }, index) => ({ name: label, colour: `policy-${index}`, values: values(index) }));
}

export function referenceLine(name, values) {
  return { name, colour: "muted", dashed: true, values };
}

export class Chart {
  /** A click calls `goTo(step)`. */
  constructor(goTo) {
    this.key = h("figcaption");
    const onclick = (event) => this.stepAt && goTo(this.stepAt(event.offsetX));
    this.plot = svg("svg", { role: "img", "aria-label": "A chart", onclick });
    const box = h("div", { class: "abm-plot" }, this.plot);
    this.element = h("figure", { class: "abm-card abm-chart" }, this.key, box);
    this.resizes = new ResizeObserver(([{ contentRect }]) => {
      this.size = contentRect;
      this.#drawPlot();
    });
    this.resizes.observe(box);
  }

  clear() {
    this.shown = this.stepAt = null;
    fill(this.key);
    fill(this.plot);
  }

  /**
   * `chart` has a title, a `format` for its values, and lines. A line has `values` by step, null where it has none,
   * and may have a band from `low` to `high`. The key gives the values at `step`.
   */
  show(chart, step, lastStep) {
    this.shown = { ...chart, step, lastStep };
    const { title, format, lines } = chart;
    const entry = ({ name, colour, dashed, values }) =>
      h(
        "span",
        { class: "abm-key" },
        h("i", { class: dashed ? "dashed" : "", style: `--colour: var(--abm-${colour})` }),
        h("span", {}, name),
        h("b", { "data-line": name }, isValue(values[step]) ? format(values[step]) : "–"),
      );
    fill(this.key, h("h2", {}, title), h("div", {}, lines.map(entry)));
    this.plot.setAttribute("aria-label", `${title}, by step`);
    this.#drawPlot();
  }

  #drawPlot() {
    if (!this.shown || !this.size) return;
    const { format, lines, step, lastStep, origin = 0 } = this.shown;
    const played = Math.max(...lines.map(({ values }) => values.length)) - 1;
    const all = lines.flatMap(({ values, high = [] }) => [...values, ...high]).filter(isValue);
    const lowest = all.reduce((one, other) => Math.min(one, other), 0);
    const highest = all.reduce((one, other) => Math.max(one, other), 0) || 1;
    const { left, right, top, bottom } = PLOT_MARGIN;
    const width = this.size.width - left - right;
    const height = this.size.height - top - bottom;
    const ys = ticks(lowest, highest, clamp(Math.floor(height / PIXELS_PER_TICK), 1, 4), format === figure ? 1 : 0);
    // The axis grows by leaps, so that the lines do not shift at every step.
    const nextRoundNumber = ticks(0, Math.max(played, 20), 2, 1).at(-1);
    const end = Math.max(Math.min(nextRoundNumber, lastStep), 1);
    const x = (at) => left + (width * at) / end;
    const y = (value) => top + (height * (ys.at(-1) - value)) / (ys.at(-1) - ys[0]);
    this.stepAt = (offset) => clamp(Math.round(((offset - left) / width) * end), 0, played);
    const notation = ys.at(-1) >= 1e4 ? "compact" : ys.at(-1) < 1e-3 ? "scientific" : "standard";
    const short = (value) => AXIS_FORMATS[notation].format(value).replace("-", "−");
    const along = (values) => visiblePoints(values, width).map(([at, value]) => `${x(at)},${y(value)}`);
    const line = ({ colour, dashed, values, low, high }) =>
      svg(
        "g",
        { style: `--colour: var(--abm-${colour})` },
        low && svg("polygon", { points: [...along(low), ...along(high).reverse()].join(" ") }),
        svg("polyline", { points: along(values).join(" "), class: dashed ? "dashed" : "" }),
        isValue(values[step]) && svg("circle", { cx: x(step), cy: y(values[step]), r: dashed ? 2 : 3.5 }),
      );
    fill(
      this.plot,
      ys.map((value) => [
        svg("line", { x1: left, x2: left + width, y1: y(value), y2: y(value) }),
        svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, short(value)),
      ]),
      ticks(0, end, end < 1000 ? 5 : 2, 1)
        .filter((at) => at <= end)
        .map((at) => svg("text", { x: x(at), y: top + height + 15, "text-anchor": "middle" }, figure(at + origin))),
      svg("line", { x1: x(step), x2: x(step), y1: top, y2: top + height, class: "now" }),
      [...lines].reverse().map(line),
    );
  }
}
