// The buttons and sliders that move through a run.
import { h, icon } from "./dom.js";

const SPEEDS = [0.5, 1, 2, 5, 10, 20, Infinity];

function transportButton(name, iconName, onclick) {
  const press = ({ currentTarget }) => currentTarget.ariaDisabled !== "true" && onclick();
  return h("button", { onclick: press }, icon(iconName), h("span", {}, name));
}

function slider(name, move) {
  return h("input", { type: "range", min: 0, "aria-label": name, oninput: ({ target }) => move(Number(target.value)) });
}

export class Transport {
  constructor(player, restart) {
    this.player = player;
    this.play = transportButton("Play", "play", () => (player.moving ? player.pause() : player.play()));
    this.play.className = "abm-primary";
    this.step = transportButton("Step", "step", () => player.step());
    this.reset = transportButton("Reset", "reset", restart);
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
    const parts = [this.play, this.step, this.reset, timeline, this.waves, this.speed];
    this.element = h("div", { class: "abm-card abm-transport" }, parts);
  }

  /** `expecting` says that a run is on its way, and `lost` that the server does not answer. */
  draw({ expecting, lost }) {
    const { run, frame, rows, wanted, playing, moving, last, lastWave, wave, stepsPerSecond } = this.player;
    // Parts of the button are replaced only when they change, since that would lose a click that is under way.
    const name = moving && !lost ? "Pause" : "Play";
    if (this.play.textContent !== name) {
      this.play.firstChild.replaceWith(icon(name.toLowerCase()));
      this.play.lastChild.textContent = name;
    }
    const step = playing && frame ? frame.step : wanted.step;
    // A button that is disabled outright would drop the keyboard's focus.
    this.play.ariaDisabled = lost || !(expecting || last > 0);
    this.step.ariaDisabled = lost || !(expecting || step < last);
    this.reset.ariaDisabled = lost;

    Object.assign(this.timeline, { max: last, value: step, disabled: !run || lost });
    const played = Math.max(rows.length - 1, 0);
    this.timeline.style.setProperty("--played", `${(100 * played) / (last || 1)}%`);
    this.clock.textContent = frame ? run.world.clock(run, frame.step, last) : "";

    const shownWave = Math.min(wave, lastWave);
    this.waves.hidden = !frame?.panes[0].waves;
    Object.assign(this.waveline, { max: lastWave, value: shownWave, disabled: !lastWave });
    this.waveline.style.setProperty("--played", `${(100 * shownWave) / (lastWave || 1)}%`);
    this.waveClock.textContent = `Wave ${shownWave} of ${lastWave}`;
    if (Number(this.speed.value) !== stepsPerSecond) this.speed.value = stepsPerSecond;
  }
}
