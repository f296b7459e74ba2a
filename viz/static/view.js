// The widget: how its parts are put together, and when they are painted.
import { Chart, chartsOf } from "./charts.js";
import { figure, fill, h, icon, paragraphs, save, unpack } from "./dom.js";
import { Inspector } from "./inspector.js";
import { legendOf, swatch } from "./marks.js";
import { Graph } from "./network.js";
import { Pane } from "./pane.js";
import { pictureOf } from "./picture.js";
import { Player } from "./player.js";
import { Transport } from "./transport.js";

const USUAL_SPEED = { choice: 5, cascade: 1 };
const CLEAR_AFTER_MS = 300; // most runs start sooner, and clearing for them would only flicker

class View {
  graph = null;
  panes = [];
  #painting = null;
  #clearing = null;
  #moved = false;
  #painted = {};

  constructor(model) {
    this.model = model;
    this.player = new Player(model, () => this.#paintSoon());
    this.transport = new Transport(this.player);
    this.charts = [0, 1].map(() => new Chart((step) => this.player.goTo(step)));
    this.inspector = new Inspector((place) => this.player.pick(place));
    this.stage = h("div", { class: "abm-stage" });
    this.legend = h("div", { class: "abm-legend" });
    this.notes = h("div", { class: "abm-notes" });
    this.facts = h("div", { class: "abm-facts" });
    this.downloads = h("div", { class: "abm-downloads" });
    this.statusText = h("span");
    this.progress = h("progress");
    this.cancel = h("button", { onclick: () => model.send({ type: "cancel" }) }, "Cancel");
    this.status = h("div", { class: "abm-status", role: "status" }, this.statusText, this.progress, this.cancel);
    this.about = h("details", {}, h("summary", {}, "About these people"), this.facts);
    const footer = h("footer", {}, this.legend, this.notes, this.about, this.downloads);
    const network = h("div", { class: "abm-card abm-network" }, this.stage, this.status, footer);
    const charts = h("div", { class: "abm-charts" }, this.charts[0].element, this.charts[1].element);
    this.grid = h("div", { class: "abm-grid" }, this.transport.element, network, charts, this.inspector.element);
    // A change of theme sets off the root's transition of colour, whichever page we are on.
    const ontransitionend = ({ target }) => target === this.element && this.#move();
    this.element = h("div", { class: "abm-view", ontransitionend }, this.grid);
  }

  setWorld() {
    this.player.stepsPerSecond = USUAL_SPEED[this.model.get("world")];
    this.#clear();
  }

  setGraph() {
    const message = this.model.get("graph");
    this.graph = message.labels ? new Graph(message) : null;
    this.player.wanted.place = null;
    this.#setPanes(0);
    this.#clear();
  }

  setRun() {
    const run = this.model.get("run");
    clearTimeout(this.#clearing);
    if (!run.number) {
      this.#clearing = setTimeout(() => this.#clear(), CLEAR_AFTER_MS);
      fill(this.downloads);
      return this.player.load(null);
    }
    this.graph.sizeBy(unpack(Float32Array, run.influence));
    this.#setPanes(run.policies.length);
    const entries = legendOf(run).map(({ colour, kind, text }) => h("span", {}, swatch(colour, kind), text));
    fill(this.legend, entries, h("span", {}, swatch("tie", "small"), swatch("tie"), "More influence"));
    fill(this.notes, paragraphs(run.notes));
    fill(this.facts, paragraphs(run.about));
    fill(this.downloads, this.#downloadButtons(run));
    this.about.hidden = false;
    this.player.load(run);
  }

  setStatus() {
    const { kind, text, share, score } = this.model.get("status");
    this.status.hidden = !kind;
    this.status.dataset.kind = kind;
    this.status.setAttribute("role", kind === "error" ? "alert" : "status");
    const scored = score === undefined ? "" : ` Its last trial won ${figure(score)} adopters.`;
    this.statusText.textContent = kind ? text + scored : "";
    this.progress.hidden = this.cancel.hidden = kind !== "training";
    this.progress.value = share ?? 0;
    if (!this.player.run && (kind === "error" || kind === "notice")) this.player.pause();
    this.#paintSoon();
  }

  /** Taking a frame only when it can be painted makes sure that each step is drawn, and rests a hidden tab. */
  receive(message, buffers) {
    requestAnimationFrame(() => {
      this.player.receive(message, buffers);
      this.#paint();
    });
  }

  close() {
    this.player.playing = false;
    this.player.stopTimers();
    cancelAnimationFrame(this.#painting);
    clearTimeout(this.#clearing);
    this.#setPanes(0);
    for (const chart of this.charts) chart.resizes.disconnect();
  }

  /** Leave nothing of the last run but the grey network. */
  #clear() {
    this.#setPanes(1);
    for (const part of [...this.panes, ...this.charts]) part.clear();
    fill(this.legend);
    fill(this.notes);
    this.about.hidden = true;
    this.grid.classList.remove("abm-inspecting");
    this.inspector.showGuide(this.model.get("world"), false);
  }

  #setPanes(count) {
    const on = { moved: () => this.#move(), picked: (place) => this.player.pick(place) };
    for (const pane of this.panes.splice(count)) pane.canvas.close();
    while (this.graph && this.panes.length < count) this.panes.push(new Pane(this.graph, this.panes.length, on));
    const elements = this.panes.map((pane) => pane.element);
    fill(this.stage, elements);
    this.grid.classList.toggle("abm-comparing", count > 1);
  }

  #downloadButtons(run) {
    const { player } = this;
    const button = (text, title, ending, make) => {
      const onclick = async () => player.frame && save(new Blob([await make()]), `${run.name}${ending}`);
      return h("button", { title, "aria-label": `Download ${text}`, onclick }, icon("download"), text);
    };
    const picture = () => pictureOf(this.panes, run, player.frame, player.rows);
    const scenarios = run.policies.map(({ label }, index) => {
      const title = `A scenario file with which "abm run" repeats this run of ${label}`;
      const make = () => player.file("toml", index);
      if (run.policies.length === 1) return button("TOML", title, ".toml", make);
      return button(`TOML (${index ? "right" : "left"})`, title, `-${index + 1}.toml`, make);
    });
    return [
      button("CSV", "The results of the steps played so far", "-results.csv", () => player.file("csv")),
      button("PNG", "This picture", ".png", picture),
      scenarios,
    ];
  }

  #move() {
    this.#moved = true;
    this.#paintSoon();
  }

  #paintSoon() {
    this.#painting ??= requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    cancelAnimationFrame(this.#painting);
    this.#painting = null;
    const { run, frame, rows, wave, last } = this.player;
    this.transport.draw(this.model.get("status"));
    const painted = this.#painted;
    if (frame && (frame !== painted.frame || wave !== painted.wave)) {
      for (const pane of this.panes) pane.show(run, frame, rows, wave);
    }
    if (frame && frame !== painted.frame) {
      this.grid.classList.toggle("abm-inspecting", frame.place !== null);
      chartsOf(run, rows).forEach((chart, at) => this.charts[at].show(chart, frame.step, last));
      this.inspector.show(this.graph, run, frame);
      // On a narrow page the inspector lies below the picture, where a click would seem to do nothing.
      const justPicked = painted.frame?.place === null && frame.place !== null;
      if (justPicked) this.inspector.element.scrollIntoView({ block: "nearest" });
    }
    if (this.#moved) this.panes.forEach((pane) => pane.canvas.redraw());
    this.#painted = { frame, wave };
    this.#moved = false;
  }
}

export default {
  render({ model, el }) {
    const view = new View(model);
    el.append(view.element);
    const setters = {
      world: () => view.setWorld(),
      graph: () => view.setGraph(),
      run: () => view.setRun(),
      status: () => view.setStatus(),
    };
    for (const [name, set] of Object.entries(setters)) {
      model.on(`change:${name}`, set);
      set();
    }
    model.on("msg:custom", (message, buffers) => view.receive(message, buffers));
    return () => view.close();
  },
};
