// One policy's network, under its name and its figures.
import { figure, fill, h, icon, money } from "./dom.js";
import { stateName, stateShown, TARGET } from "./marks.js";
import { NetworkCanvas } from "./network.js";

export function policyTag(run, index) {
  const style = `--colour: var(--abm-policy-${index})`;
  return h("span", { class: "abm-tag", style }, run.policies[index].label);
}

export class Pane {
  /** `on` has moved() and picked(place). */
  constructor(graph, index, on) {
    Object.assign(this, { graph, index, shown: null, hover: null });
    const hovered = (place, x, y) => {
      this.hover = place === null ? null : { place, x, y };
      this.#showTip();
    };
    this.canvas = new NetworkCanvas(graph, { ...on, hovered });
    this.title = h("h3");
    this.figures = h("div", { class: "abm-figures" });
    this.tip = h("div", { class: "abm-tip", role: "tooltip", hidden: "" });
    const tool = (name, iconName, onclick) => h("button", { "aria-label": name, title: name, onclick }, icon(iconName));
    const fit = () => {
      graph.resetCamera();
      on.moved();
    };
    const zoom = h(
      "div",
      { class: "abm-zoom" },
      tool("Zoom in", "plus", () => this.canvas.zoomBy(1.5)),
      tool("Zoom out", "minus", () => this.canvas.zoomBy(1 / 1.5)),
      tool("Fit", "fit", fit),
    );
    this.canvas.element.append(zoom, this.tip);
    this.element = h("section", { class: "abm-pane" }, h("header", {}, this.title, this.figures), this.canvas.element);
  }

  clear() {
    this.shown = null;
    fill(this.title);
    fill(this.figures);
    this.canvas.show(null);
    this.#showTip();
  }

  /** Show a frame, with a cascade only as far as `wave`. */
  show(run, frame, rows, wave) {
    const pane = frame.panes[this.index];
    const { privileged } = run.policies[this.index];
    const secret = `Sees what a real campaign could not: ${privileged.join(", ").replaceAll("_", " ")}`;
    fill(this.title, policyTag(run, this.index), privileged.length > 0 && h("small", { title: secret }, "privileged"));
    const figuresOf = run.world === "choice" ? choiceFigures : cascadeFigures;
    const figures = figuresOf(run, pane, rows[frame.step], this.index, wave).map(([name, value, label = name]) =>
      h("div", {}, h("b", { "data-figure": name }, value), h("span", {}, label)),
    );
    fill(this.figures, figures);
    this.shown = { run, ...pane, wave, place: frame.place, influencers: pane.user?.influencers };
    this.canvas.show(this.shown);
    this.#showTip();
  }

  #showTip() {
    this.tip.hidden = !(this.hover && this.shown);
    if (this.tip.hidden) return;
    const { place, x, y } = this.hover;
    const text = tipText(this.shown.run, stateShown(this.shown, place), this.shown.offers[place]);
    fill(this.tip, h("b", {}, this.graph.labels[place]), h("span", {}, text));
    const room = this.canvas.element.clientWidth - this.tip.offsetWidth - 4;
    Object.assign(this.tip.style, { left: `${Math.min(x + 12, room)}px`, top: `${y > 60 ? y - 48 : y + 18}px` });
  }
}

function tipText(run, state, offer) {
  if (run.world === "cascade") return stateName(run, state);
  if (state === TARGET) return offer ? `paid ${money(offer)} to adopt` : "adopted for free";
  return `chose ${stateName(run, state)}${offer ? `, refusing ${money(offer)}` : ""}`;
}

function choiceFigures(run, pane, row, index) {
  const { adopters, spent } = row[index];
  return [
    ["adopters", figure(adopters), `adopters of ${figure(run.users)}`],
    ["paid", figure(pane.paid)],
    ["free", figure(pane.free), "for free"],
    ["refused", figure(pane.refused)],
    ["spent", figure(spent, 2)],
  ];
}

function cascadeFigures(run, pane, row, index, wave) {
  const reached = pane.waves.slice(0, wave + 1).reduce((sum, count) => sum + count, 0);
  return [
    ["adopters", figure(reached), `reached of ${figure(run.users)}`],
    ["spent", figure(row[index].spent), "seeds"],
    ["best", figure(row.at(-1).adopters), "by best seeds"],
    ["regret", figure(row[index].regret)],
  ];
}
