// Where we are in a run. The browser asks for one frame at a time, so it is never sent more than it can draw.
import { unpack } from "./dom.js";

const INTEGERS = { 1: Int8Array, 2: Int16Array, 4: Int32Array };
const WAVE_MS = 350;
const LONGEST_CASCADE_MS = 3000;
const SHORTEST_WAVE_MS = 30;

export class Player {
  run = null;
  frame = null;
  rows = [];
  /** The step and the user to show; `frame` catches up with them. */
  wanted = { step: 0, place: null };
  /** How far a cascade is shown. */
  wave = Infinity;
  playing = false;
  stepsPerSecond = 5;

  #name = Math.random().toString(36); // a notebook may show one widget twice, and each copy hears every answer
  #tickets = 0;
  #asked = null; // the ticket of the frame that is on its way
  #files = new Map();
  #due = 0; // when the next step should be shown
  #stepTimer;
  #waveTimer;
  #stepping = false;

  /** `changed()` is called whenever there is something new to draw. */
  constructor(model, changed) {
    Object.assign(this, { model, changed });
  }

  get last() {
    return this.frame?.last ?? this.run?.last ?? 0;
  }

  get lastWave() {
    return Math.max(0, ...(this.frame?.panes ?? []).map(({ waves = [] }) => waves.length - 1));
  }

  /** Start on a run, or with null, wait for one. */
  load(run) {
    if (this.run) {
      // A click on Step can overtake the change of setting that its own blur set off. It is meant for the new run.
      this.wanted.step = this.#stepping && this.#asked ? 1 : 0;
    }
    this.stopTimers();
    Object.assign(this, { run, frame: null, rows: [], wave: Infinity });
    this.#asked = null;
    this.#files.clear();
    this.#ask();
  }

  step() {
    if (this.playing) this.pause();
    this.#stepping = true;
    this.#want(this.wanted.step + 1);
  }

  goTo(step) {
    this.playing = this.#stepping = false;
    this.#want(step);
  }

  play() {
    this.playing = true;
    this.#stepping = false;
    this.#due = performance.now();
    this.#want(!this.frame || this.frame.step >= this.last ? 0 : this.frame.step + 1);
  }

  pause() {
    this.goTo(this.frame?.step ?? 0);
  }

  reset() {
    this.playing = this.#stepping = false;
    this.wanted.step = 0;
    this.load(null);
    this.model.send({ type: "reset" });
  }

  setSpeed(stepsPerSecond) {
    this.stepsPerSecond = stepsPerSecond;
    if (this.playing) this.play();
  }

  showWave(wave) {
    this.pause();
    clearInterval(this.#waveTimer);
    this.wave = wave;
  }

  pick(place) {
    this.wanted.place = place;
    this.#ask();
  }

  /** Return a promise of the bytes of a file that the server writes. */
  file(type, policy = 0) {
    return new Promise((resolve) => this.#files.set(this.#send({ type, policy }), resolve));
  }

  receive(message, buffers) {
    this.#files.get(message.ticket)?.(buffers[0]);
    this.#files.delete(message.ticket);
    if (message.ticket !== this.#asked) return;
    this.#asked = null;
    this.rows = this.rows.concat(message.rows);
    // A frame that was on its way when Pause was pressed is not shown.
    const moved = message.step !== this.frame?.step;
    if (moved && this.wanted.step === this.frame?.step) return this.#ask();
    message.panes.forEach((pane, index) => {
      const [states, offers, lines] = buffers.slice(3 * index);
      pane.states = unpack(INTEGERS[pane.state_bytes], states);
      pane.offers = unpack(Float32Array, offers);
      pane.lines = unpack(Int32Array, lines);
    });
    this.frame = message;
    this.wanted.step = Math.min(this.wanted.step, message.last);
    if (message.step >= message.last) this.playing = false;
    if (moved) this.#unfold();
    if (moved && this.playing) this.#carryOn();
    this.#ask();
  }

  stopTimers() {
    clearTimeout(this.#stepTimer);
    clearInterval(this.#waveTimer);
  }

  #want(step) {
    clearTimeout(this.#stepTimer);
    this.wanted.step = this.run ? Math.min(step, this.last) : step;
    this.#ask();
  }

  #send(request) {
    const ticket = `${this.#name}-${this.#tickets++}`;
    this.model.send({ ...request, ticket, run: this.run.number });
    return ticket;
  }

  #ask() {
    const { step, place } = this.wanted;
    const behind = step !== this.frame?.step || place !== this.frame.place;
    if (this.run && behind && !this.#asked) {
      this.#asked = this.#send({ type: "show", step, place, rows: this.rows.length });
    }
    this.changed();
  }

  #carryOn() {
    const now = performance.now();
    this.#due = Math.max(this.#due + 1000 / this.stepsPerSecond, now);
    const next = () => this.#want(this.frame.step + 1);
    // When it is due already, the server works on the next step while this one is drawn.
    if (this.#due === now) next();
    else this.#stepTimer = setTimeout(next, this.#due - now);
  }

  /** Show a cascade one wave after another, if there is time to see it. */
  #unfold() {
    clearInterval(this.#waveTimer);
    let time = 0; // a jump on the timeline shows the whole cascade at once
    if (this.playing) time = 1000 / this.stepsPerSecond;
    else if (this.#stepping) time = LONGEST_CASCADE_MS;
    const interval = Math.min(WAVE_MS, time / (this.lastWave + 2));
    if (this.lastWave === 0 || interval < SHORTEST_WAVE_MS) {
      this.wave = Infinity;
      return;
    }
    this.wave = 0;
    this.#waveTimer = setInterval(() => {
      this.wave += 1;
      if (this.wave >= this.lastWave) clearInterval(this.#waveTimer);
      this.changed();
    }, interval);
  }
}
