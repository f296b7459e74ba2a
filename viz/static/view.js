// A run on the network: how the parts are put together, and when they are painted.
import { CASCADE, untilWave } from "./cascade.js";
import { Chart } from "./charts.js";
import { CHOICE } from "./choice.js";
import { fill, h, icon, paragraphs, save } from "./dom.js";
import { Inspector } from "./inspector.js";
import { legendOf, swatch } from "./marks.js";
import { Graph } from "./network.js";
import { Pane } from "./pane.js";
import { pictureOf } from "./picture.js";
import { Player } from "./player.js";
import { REPLAY } from "./replay.js";
import { Status } from "./status.js";
import { Transport } from "./transport.js";

const WORLDS = { choice: CHOICE, cascade: CASCADE, log: REPLAY };
const CLEAR_AFTER_MS = 300; // most runs start sooner, and clearing for them would only flicker

export class View {
  /** The server's number for what is to be shown. */
  plan = null;
  graph = null;
  panes = [];
  #world = null;
  #held = false;
  #shown = null; // the frame, as far as it is shown
  #credits = { step: null };
  #painting = null;
  #clearing = null;
  #needsRedraw = false;
  #painted = {};

  /** `started(run)` is told of each run, and with null of its end. */
  constructor(connection, started = () => {}) {
    Object.assign(this, { connection, started });
    this.player = new Player(connection, {
      changed: () => this.#paintSoon(),
      failed: (text) => this.status.fail(text),
    });
    this.transport = new Transport(this.player, () => this.#reset());
    this.charts = [0, 1].map(() => new Chart((step) => this.player.goTo(step)));
    this.inspector = new Inspector({
      find: (text) => connection.ask({ type: "find", plan: this.plan, text }),
      picked: (user) => this.pick(user),
      listed: (list) => this.player.select({ list }),
    });
    this.status = new Status(() => this.#paintSoon());
    this.creditStatus = new Status();
    this.paneRow = h("div", { class: "abm-panes" });
    this.legend = h("div", { class: "abm-legend" });
    this.notes = h("div", { class: "abm-notes" });
    this.facts = h("div", { class: "abm-facts", tabindex: 0, role: "group", "aria-label": "About these people" });
    this.downloads = h("div", { class: "abm-downloads" });
    this.about = h("details", {}, h("summary", {}, "About these people"), this.facts);
    const footer = h("div", { class: "abm-footer" }, this.legend, this.notes, this.about, this.downloads);
    const network = h("div", { class: "abm-card abm-network" }, this.paneRow, this.status.element, footer);
    const charts = h("div", { class: "abm-charts" }, this.charts[0].element, this.charts[1].element);
    this.grid = h("div", { class: "abm-grid" }, this.transport.element, network, charts, this.inspector.element);
    connection.addEventListener("change", () => this.#paintSoon());
    const onkeydown = ({ key }) => key === "Escape" && this.#escape();
    this.element = h("div", { class: "abm-view abm-ui", onkeydown }, this.grid);
    this.#clear();
  }

  /** The settings are changing, so what is shown may be about to go. */
  hold() {
    this.#held = true;
    this.player.hold();
    this.#paintSoon();
  }

  /** Show a plan from its start, unless it is shown already. With null, say `why` there is none. */
  show(plan, why) {
    this.#held = false;
    if (plan !== null && plan === this.plan) return this.player.run && this.player.release();
    this.plan = plan;
    if (plan !== null) return this.#open(false);
    this.#drop();
    this.#clear();
    this.player.pause();
    this.status.show("notice", why);
    this.#paint();
  }

  pick(user) {
    this.player.select({ user });
    this.panes[0]?.canvas.reveal(user);
  }

  close() {
    this.player.stop();
    cancelAnimationFrame(this.#painting);
    clearTimeout(this.#clearing);
    this.#setPanes(0);
    for (const chart of this.charts) chart.resizes.disconnect();
  }

  #reset() {
    this.player.goTo(0);
    if (this.plan !== null && !this.#world?.logged) this.#open(true);
  }

  #open(afresh) {
    this.#drop();
    const request = { type: "open", plan: this.plan, afresh, graph: this.graph?.key ?? null };
    this.status.follow(this.connection, request, "Getting ready…", (answer) => this.#start(answer));
    this.#paint(); // any sooner, and Play would be disabled for a moment
  }

  #drop() {
    this.status.abort();
    this.creditStatus.abort();
    this.#credits = { step: null };
    this.player.hold();
    this.player.load(null);
    this.started(null);
    fill(this.downloads);
    clearTimeout(this.#clearing);
    this.#clearing = setTimeout(() => this.#clear(), CLEAR_AFTER_MS);
  }

  #start({ graph, run }) {
    clearTimeout(this.#clearing);
    this.element.classList.remove("abm-empty");
    Object.assign(run, { world: WORLDS[run.world], plan: this.plan });
    if (run.world !== this.#world) this.player.stepsPerSecond = run.world.speed;
    this.#world = run.world;
    if (graph) {
      this.graph = new Graph(graph);
      this.player.wanted.user = null;
      this.#setPanes(0);
    }
    this.graph.sizeBy(run.influence);
    this.#setPanes(run.policies.length);
    fill(this.notes, paragraphs(run.notes));
    fill(this.facts, paragraphs(run.about));
    fill(this.downloads, this.#downloadButtons(run));
    this.about.hidden = run.about.length === 0;
    this.player.load(run);
    if (this.#held) this.player.hold();
    this.started(run);
  }

  /** Leave nothing of the last run but the grey network. */
  #clear() {
    this.#setPanes(1);
    for (const part of [...this.panes, ...this.charts, this.inspector]) part.clear();
    fill(this.legend);
    fill(this.notes);
    this.about.hidden = true;
    this.grid.classList.remove("abm-inspecting");
    this.element.classList.add("abm-empty");
    this.#painted = {};
  }

  /** Close whatever was opened last. */
  #escape() {
    if (this.about.open) {
      this.about.open = false;
      this.about.firstChild.focus();
    } else if (this.status.kind === "error") this.status.hide();
    else this.pick(null);
  }

  #setPanes(count) {
    const on = { moved: () => this.redraw(), picked: (user) => this.player.select({ user }) };
    for (const pane of this.panes.splice(count)) pane.canvas.close();
    while (this.graph && this.panes.length < count) this.panes.push(new Pane(this.graph, this.panes.length, on));
    const elements = this.panes.map((pane) => pane.element);
    fill(this.paneRow, elements);
    this.grid.classList.toggle("abm-comparing", count > 1);
  }

  /** Have the server write one of the run's files, and save it. */
  async download({ kind, policy, ending }) {
    const { run, rows } = this.player;
    const answer = await this.connection.ask({ type: "file", plan: run.plan, kind, policy, until: rows.length - 1 });
    if (answer.error) this.status.fail(answer.error);
    else save(answer.content, `${run.name}${ending}`);
  }

  #downloadButtons(run) {
    const button = (text, title, download) => {
      const onclick = () => this.player.frame && download();
      return h("button", { title, "aria-label": `Download ${text}`, onclick }, icon("download"), text);
    };
    const picture = async () => save(await pictureOf(this.panes, run, this.#shown), `${run.name}.png`);
    const files = run.files.map((file) => button(file.text, file.title, () => this.download(file)));
    return [button("PNG", "This picture", picture), files];
  }

  /** Draw the networks again, as the camera or the theme has changed. */
  redraw() {
    this.#needsRedraw = true;
    this.#paintSoon();
  }

  #paintSoon() {
    this.#painting ??= requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    cancelAnimationFrame(this.#painting);
    this.#painting = null;
    const { run, frame, wave, lastWave, playing } = this.player;
    const now = { frame, wave: Math.min(wave, lastWave), waiting: frame?.list === "credit" && playing };
    if (frame && Object.keys(now).some((name) => now[name] !== this.#painted[name])) {
      this.#shown = wave < lastWave ? untilWave(frame, wave) : frame;
      this.#paintFrame(run, this.#shown, this.#painted.frame);
    }
    if (this.#needsRedraw) this.panes.forEach((pane) => pane.canvas.redraw());
    this.transport.draw({ expecting: this.#held || this.status.kind === "busy", lost: this.connection.lost });
    this.#painted = now;
    this.#needsRedraw = false;
  }

  #paintFrame(run, frame, before) {
    const { rows, last } = this.player;
    this.grid.classList.toggle("abm-inspecting", frame.user !== null);
    this.grid.classList.toggle("abm-listing", frame.list !== null);
    for (const pane of this.panes) pane.show(run, frame);
    run.world.charts(run, rows, frame).forEach((chart, at) => this.charts[at].show(chart, frame.step, last));
    this.inspector.show(run, frame, frame.list === "credit" && this.#creditsFor(run, frame));
    if (frame.group !== before?.group || frame.unanswered !== before?.unanswered) {
      const entries = legendOf(run, frame).map(({ colour, kind, text }) => h("span", {}, swatch(colour, kind), text));
      fill(this.legend, entries, run.linked && h("span", {}, swatch("tie", "small"), swatch("tie"), run.sized_by));
    }
    // On a narrow page the inspector lies below the picture, where a click would seem to do nothing.
    if (before?.user === null && frame.user !== null) this.inspector.element.scrollIntoView({ block: "nearest" });
  }

  /** Return who brought in most up to this step. That takes runs of its own, so it waits for a pause. */
  #creditsFor(run, { step, partway, user }) {
    if (!run.world.credit || user !== null) return null;
    if (step === 0) return h("p", {}, "No one has been paid yet.");
    if (partway || this.player.playing) return h("p", {}, "This is worked out when the picture stands still.");
    if (this.#credits.step !== step) {
      this.#credits = { step };
      const request = { type: "credit", plan: run.plan, step };
      this.creditStatus.follow(this.connection, request, "Working it out…", (answer) => {
        this.#credits = answer;
        this.#painted.wave = null;
        this.#paintSoon();
      });
    }
    return this.#credits.panes ? this.#credits : this.creditStatus.element;
  }
}
