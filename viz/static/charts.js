// Line charts over the steps played so far.
import { clamp, figure, fill, h, svg } from "./dom.js";

const PLOT_MARGIN = { left: 44, right: 20, top: 8, bottom: 20 };

/** Return round numbers, at least `least` apart, that cover low to high in about `count` steps. */
function ticks(low, high, count, least) {
  const rough = Math.max((high - low) / count, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step - 1e-9), 1);
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
}

/** Return the mean of rounds 1 to each. Round 0 holds nothing. */
function runningMeans(values) {
  let sum = 0;
  return values.map((value, round) => {
    sum += value;
    return sum / (round || 1);
  });
}

/** Return a line's points from step `first`. Where steps share a pixel, only the lowest and the highest show. */
function visiblePoints(values, first, pixels) {
  const stepsPerPixel = Math.ceil(values.length / Math.max(pixels, 1));
  const points = [];
  for (let start = first; start < values.length; start += stepsPerPixel) {
    const some = values.slice(start, start + stepsPerPixel);
    const extremes = new Set([some.indexOf(Math.min(...some)), some.indexOf(Math.max(...some))]);
    for (const at of [...extremes].sort((one, other) => one - other)) points.push([start + at, some[at]]);
  }
  return points;
}

/** Return the two charts of a run. A line has a value for each step played, from step 0. */
export function chartsOf(run, rows) {
  const perPolicy = (measure) =>
    run.policies.map(({ label }, index) => ({
      name: label,
      colour: `policy-${index}`,
      values: rows.map((row) => row[index][measure]),
    }));
  const reference = (name) => ({ name, colour: "muted", dashed: true, values: rows.map((row) => row.at(-1).adopters) });
  if (run.world === "choice") {
    const budget = { name: "budget", colour: "muted", dashed: true, values: rows.map(() => run.budget) };
    return [
      { title: "Adopters", first: 0, digits: 0, lines: [...perPolicy("adopters"), reference("no incentive")] },
      { title: "Spending", first: 0, digits: 2, lines: [...perPolicy("spent"), budget] },
    ];
  }
  const averaged = (line) => ({ ...line, values: runningMeans(line.values) });
  return [
    { title: "Users reached", first: 1, digits: 0, lines: [...perPolicy("adopters"), reference("best seeds")] },
    { title: "Average regret so far", first: 1, digits: 1, lines: perPolicy("regret").map(averaged) },
  ];
}

export class Chart {
  /** A click calls `goTo(step)`. */
  constructor(goTo) {
    this.key = h("figcaption");
    this.plot = svg("svg", { role: "img", onclick: (event) => this.stepAt && goTo(this.stepAt(event.offsetX)) });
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

  show(chart, step, lastStep) {
    this.shown = { ...chart, step, lastStep };
    const { title, first, digits, lines } = chart;
    const entry = ({ name, colour, dashed, values }) =>
      h(
        "span",
        { class: "abm-key" },
        h("i", { class: dashed ? "dashed" : "", style: `--colour: var(--abm-${colour})` }),
        h("span", {}, name),
        h("b", { "data-line": name }, step < first ? "–" : figure(values[step], digits)),
      );
    fill(this.key, h("h3", {}, title), h("div", {}, lines.map(entry)));
    this.plot.setAttribute("aria-label", `${title}, by step`);
    this.#drawPlot();
  }

  #drawPlot() {
    if (!this.shown || !this.size) return;
    const { first, digits, lines, step, lastStep } = this.shown;
    const played = lines[0].values.length - 1;
    const all = lines.flatMap(({ values }) => values.slice(first));
    const ys = ticks(Math.min(0, ...all), Math.max(0, ...all) || 1, 4, digits ? 0.01 : 1);
    // The axis grows by leaps, so that the lines do not shift at every step.
    const nextRoundNumber = ticks(0, Math.max(played, 20), 2, 1).at(-1);
    const end = Math.max(Math.min(nextRoundNumber, lastStep), 1);
    const { left, right, top, bottom } = PLOT_MARGIN;
    const width = this.size.width - left - right;
    const height = this.size.height - top - bottom;
    const x = (at) => left + (width * at) / end;
    const y = (value) => top + (height * (ys.at(-1) - value)) / (ys.at(-1) - ys[0]);
    this.stepAt = (offset) => clamp(Math.round(((offset - left) / width) * end), 0, played);
    const short = (value) => value.toLocaleString("en-US", { notation: ys.at(-1) < 1e4 ? "standard" : "compact" });
    const line = ({ colour, dashed, values }) => {
      const points = visiblePoints(values, first, width).map(([at, value]) => `${x(at)},${y(value)}`);
      return svg(
        "g",
        { style: `--colour: var(--abm-${colour})` },
        svg("polyline", { points: points.join(" "), class: dashed ? "dashed" : "" }),
        step >= first && svg("circle", { cx: x(step), cy: y(values[step]), r: dashed ? 2 : 3.5 }),
      );
    };
    fill(
      this.plot,
      ys.map((value) => [
        svg("line", { x1: left, x2: left + width, y1: y(value), y2: y(value) }),
        svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, short(value)),
      ]),
      ticks(0, end, end < 1000 ? 5 : 2, 1)
        .filter((at) => at <= end)
        .map((at) => svg("text", { x: x(at), y: top + height + 15, "text-anchor": "middle" }, figure(at))),
      svg("line", { x1: x(step), x2: x(step), y1: top, y2: top + height, class: "now" }),
      [...lines].reverse().map(line),
    );
  }
}
