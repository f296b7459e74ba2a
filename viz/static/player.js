// Where we are in a run. The browser asks for one frame at a time, so it is never sent more than it can draw.

const WAVE_MS = 350;
const LONGEST_CASCADE_MS = 3000;
const SHORTEST_WAVE_MS = 30;

export class Player {
  run = null;
  frame = null;
  /** The measures of each step, as far as the furthest that has been shown. */
  rows = [];
  /** The step, the user, the list and the grouping to show; `frame` catches up with them. */
  wanted = { step: 0, user: null, list: null, group: null };
  /** How far a cascade is shown. */
  wave = Infinity;
  playing = false;
  stepsPerSecond = 5;

  #asking = null; // aborts the request for the frame that is on its way
  #painted = null; // a promise that `frame` has been painted
  #stepsWhileHeld = null;
  #due = 0; // when the next step should be shown
  #stepTimer;
  #waveTimer;
  #stepping = false;

  /** `on` has changed(), which must paint at the next animation frame, and failed(text). */
  constructor(connection, on) {
    Object.assign(this, { connection, on });
  }

  /** Whether it is playing, or on a long way to a step that has not been played yet. */
  get moving() {
    return this.playing || (this.frame !== null && !this.#stepping && this.wanted.step >= this.rows.length);
  }

  get last() {
    return this.frame?.last ?? this.run?.last ?? 0;
  }

  get lastWave() {
    return Math.max(0, ...(this.frame?.panes ?? []).map(({ waves = [] }) => waves.length - 1));
  }

  /** Stand still while the settings change. A click on Step from now on is meant for the run that they give. */
  hold() {
    this.#stepsWhileHeld ??= 0;
  }

  /** Go on with the same run after all. */
  release() {
    this.#stepsWhileHeld = null;
    this.#ask();
  }

  /** Start on a run, or with null, drop the one that is shown. */
  load(run) {
    this.stop();
    Object.assign(this, { run, frame: null, rows: [], wave: Infinity });
    this.wanted.step = run ? Math.min(run.opening + (this.#stepsWhileHeld ?? 0), run.last) : 0;
    if (run) this.release();
    else this.on.changed();
  }

  step() {
    if (this.moving) this.pause();
    this.#stepping = true;
    if (this.#stepsWhileHeld !== null) this.#stepsWhileHeld += 1;
    this.#want(this.wanted.step + 1);
  }

  goTo(step) {
    this.playing = this.#stepping = false;
    this.#stepsWhileHeld &&= 0;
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

  setSpeed(stepsPerSecond) {
    this.stepsPerSecond = stepsPerSecond;
    if (this.playing) this.play();
  }

  showWave(wave) {
    this.pause();
    clearInterval(this.#waveTimer);
    this.wave = wave;
    this.on.changed();
  }

  /** Change the user, the list or the grouping. */
  select(changes) {
    Object.assign(this.wanted, changes);
    this.#ask();
  }

  stop() {
    clearTimeout(this.#stepTimer);
    clearInterval(this.#waveTimer);
    this.#asking?.abort();
    this.#asking = null;
  }

  #want(step) {
    clearTimeout(this.#stepTimer);
    this.wanted.step = Math.min(step, this.last);
    this.#ask();
  }

  async #ask() {
    this.on.changed();
    const behind = Object.entries(this.wanted).some(([name, value]) => value !== this.frame?.[name]);
    if (!this.run || !behind || this.#asking || this.#stepsWhileHeld !== null) return;
    const { signal } = (this.#asking = new AbortController());
    const request = { type: "show", plan: this.run.plan, ...this.wanted, rows: this.rows.length };
    const frame = await this.connection.ask(request, { signal });
    await this.#painted; // so each step is drawn, and a hidden tab rests
    if (signal.aborted) return;
    this.#asking = null;
    this.#take(frame);
    this.#painted = new Promise(requestAnimationFrame);
  }

  #take(frame) {
    if (frame.error) {
      if (this.#stepsWhileHeld !== null) return; // the new settings have overtaken the request
      this.playing = false;
      return this.on.failed(frame.error);
    }
    // A frame that was on its way when Pause was pressed is not shown.
    const moved = frame.step !== this.frame?.step;
    if (moved && this.wanted.step === this.frame?.step) return this.#ask();
    if (frame.failure && !this.frame?.failure) this.on.failed(frame.failure);
    this.rows = this.rows.concat(frame.rows);
    this.frame = frame;
    this.wanted.step = Math.min(this.wanted.step, frame.last);
    if (frame.step >= frame.last) this.playing = false;
    if (moved) this.#animateWaves();
    if (moved && this.playing) this.#scheduleNext();
    this.#ask();
  }

  #scheduleNext() {
    const now = performance.now();
    this.#due = Math.max(this.#due + 1000 / this.stepsPerSecond, now);
    const next = () => this.#want(this.frame.step + 1);
    // When it is due already, the server works on the next step while this one is drawn.
    if (this.#due === now) next();
    else this.#stepTimer = setTimeout(next, this.#due - now);
  }

  /** Show a cascade one wave after another, if there is time to see it. */
  #animateWaves() {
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
      this.on.changed();
    }, interval);
  }
}
