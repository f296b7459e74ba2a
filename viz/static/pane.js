// One policy's network, under its name and its figures.
import { fill, h, icon } from "./dom.js";
import { policyTag } from "./marks.js";
import { NetworkCanvas } from "./network.js";

export class Pane {
  /** `on` has moved() and picked(user). */
  constructor(graph, index, on) {
    Object.assign(this, { graph, index, shown: null, hover: null });
    const hovered = (place, x, y) => {
      this.hover = place === null ? null : { place, x, y };
      this.#showTip();
    };
    this.canvas = new NetworkCanvas(graph, { ...on, hovered });
    this.title = h("div", { class: "abm-title" });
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

  show(run, frame) {
    const pane = frame.panes[this.index];
    this.shown = { run, frame, pane };
    this.canvas.show(this.shown); // first, as it reads sizes, which after a change of text would force a layout
    const { privileged } = run.policies[this.index];
    const title = `Sees what a real campaign could not: ${privileged.join(", ").replaceAll("_", " ")}`;
    fill(this.title, policyTag(run, this.index), privileged.length > 0 && h("small", { title }, "privileged"));
    const entry = ([name, value, label = name]) =>
      h("div", {}, h("b", { "data-figure": name }, value), h("span", {}, label));
    fill(this.figures, run.world.figures(run, frame, pane).map(entry));
    this.#showTip();
  }

  #showTip() {
    this.tip.hidden = !(this.hover && this.shown);
    if (this.tip.hidden) return;
    const { place, x, y } = this.hover;
    const { run, frame, pane } = this.shown;
    const group = frame.groups && h("span", {}, frame.groups.names[frame.groups.codes[place]]);
    const text = run.world.tip(run, frame, pane.states[place], pane.offers[place]);
    fill(this.tip, h("b", {}, this.graph.labels[place]), group, h("span", {}, text));
    const room = this.canvas.element.clientWidth - this.tip.offsetWidth - 4;
    const above = y - this.tip.offsetHeight - 8;
    Object.assign(this.tip.style, { left: `${Math.min(x + 12, room)}px`, top: `${above > 0 ? above : y + 18}px` });
  }
}
