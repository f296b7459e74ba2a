// The buttons and sliders that move through a run.
import { figure, h, icon } from "./dom.js";

const SPEEDS = [0.5, 1, 2, 5, 10, 20, Infinity];

function transportButton(name, iconName, onclick) {
  return h("button", { onclick }, icon(iconName), h("span", {}, name));
}

function slider(name, move) {
  return h("input", { type: "range", min: 0, "aria-label": name, oninput: ({ target }) => move(Number(target.value)) });
}

export class Transport {
  constructor(player) {
    this.player = player;
    this.play = transportButton("Play", "play", () => (player.playing ? player.pause() : player.play()));
    this.play.className = "abm-primary";
    this.step = transportButton("Step", "step", () => player.step());
    const reset = transportButton("Reset", "reset", () => player.reset());
    this.timeline = slider("Timeline", (step) => player.goTo(step));
    this.waveline = slider("Wave", (wave) => player.showWave(wave));
    this.clock = h("output", { "data-figure": "step", "aria-live": "off" });
    this.waveClock = h("output", { "data-figure": "wave", "aria-live": "off" });
    this.waves = h("div", { class: "abm-slider abm-waves" }, this.waveline, this.waveClock);
    this.speed = h(
      "select",
      { "aria-label": "Speed", onchange: ({ target }) => player.setSpeed(Number(target.value)) },
      SPEEDS.map((speed) => h("option", { value: speed }, speed === Infinity ? "Fastest" : `${speed} a second`)),
    );
    const timeline = h("div", { class: "abm-slider" }, this.timeline, this.clock);
    const parts = [this.play, this.step, reset, timeline, this.waves, this.speed];
    this.element = h("div", { class: "abm-card abm-transport" }, parts);
  }

  draw(status) {
    const { run, frame, rows, wanted, playing, last, lastWave, wave, stepsPerSecond } = this.player;
    // Parts of the button are replaced only when they change, since that would lose a click that is under way.
    const name = playing ? "Pause" : "Play";
    if (this.play.textContent !== name) {
      this.play.firstChild.replaceWith(icon(playing ? "pause" : "play"));
      this.play.lastChild.textContent = name;
    }
    const step = playing && frame ? frame.step : wanted.step;
    const nothingToPlay = run ? last === 0 : status.kind !== "busy";
    this.play.disabled = nothingToPlay && !playing;
    this.step.disabled = run ? step >= last : nothingToPlay;

    Object.assign(this.timeline, { max: last, value: step, disabled: !run });
    const played = Math.max(rows.length - 1, 0);
    this.timeline.style.setProperty("--played", `${(100 * played) / (last || 1)}%`);
    const cascade = run?.world === "cascade";
    this.clock.textContent = frame ? `${cascade ? "Round" : "Step"} ${figure(frame.step)} of ${figure(last)}` : "";

    const shownWave = Math.min(wave, lastWave);
    this.waves.hidden = !cascade;
    Object.assign(this.waveline, { max: lastWave, value: shownWave, disabled: !lastWave });
    this.waveClock.textContent = `Wave ${shownWave} of ${lastWave}`;
    if (Number(this.speed.value) !== stepsPerSecond) this.speed.value = stepsPerSecond;
  }
}
