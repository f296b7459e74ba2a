// What a user's dot means. A user's state is their option (0 is the target), or the wave that reached them (-1: none).
import { h } from "./dom.js";

export const TARGET = 0;
const OPTION_COLOURS = 6;
const WAVE_COLOURS = 5;
const SMALLEST_DISC = 1.1; // a radius in pixels

/** Return the name of a state's colour in the style sheet. */
export function colourName(run, state) {
  if (run.world === "cascade") return state < 0 ? "idle" : `wave-${Math.min(state, WAVE_COLOURS - 1)}`;
  return `option-${Math.min(state, OPTION_COLOURS - 1)}`;
}

/** Return a function from a colour's name to its value under the element's current theme. */
export function paletteOf(element) {
  const style = getComputedStyle(element);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--abm-${name}`));
}

export function hasAdopted(run, state) {
  return run.world === "cascade" ? state >= 0 : state === TARGET;
}

/** Return a user's state in what a pane shows, where a cascade may not have got to them yet. */
export function stateShown({ states, wave }, place) {
  return states[place] > wave ? -1 : states[place];
}

export function stateName(run, state) {
  if (run.world === "choice") return run.options[state];
  return state < 0 ? "not reached" : state === 0 ? "seed" : `wave ${state}`;
}

export function swatch(colour, kind = "") {
  return h("i", { class: `abm-swatch ${kind}`, style: `--colour: var(--abm-${colour})` });
}

/** Return the legend's entries. Their `kind` is "paid" for a ringed dot, and "refused" for a hollow one. */
export function legendOf(run) {
  if (run.world === "cascade") {
    const waves = Array.from({ length: WAVE_COLOURS - 1 }, (_, at) => ({
      colour: colourName(run, at + 1),
      text: `Wave ${at + 1}${at === WAVE_COLOURS - 2 ? " or later" : ""}`,
    }));
    return [{ colour: "wave-0", kind: "paid", text: "Seed" }, ...waves, { colour: "idle", text: "Not reached" }];
  }
  const rivals = run.options.slice(1, OPTION_COLOURS).map((name, at) => ({
    colour: colourName(run, at + 1),
    text: at === OPTION_COLOURS - 2 && run.options.length > OPTION_COLOURS ? "Chose another" : `Chose ${name}`,
  }));
  return [
    {
      colour: "option-0",
      text: run.options[0] === "target" ? "Adopted for free" : `Adopted ${run.options[0]} for free`,
    },
    { colour: "option-0", kind: "paid", text: "Paid (thicker: more)" },
    { colour: "option-1", kind: "refused", text: "Refused an offer" },
    ...rivals,
  ];
}

function disc(context, x, y, radius) {
  if (radius < SMALLEST_DISC) {
    // At this size a square looks the same, and is several times faster.
    context.fillRect(x - 0.89 * radius, y - 0.89 * radius, 1.78 * radius, 1.78 * radius);
  } else {
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
  }
}

/** Draw dots of one colour. `offer` is 0 where none was made; `adopted` says whether offers were taken. */
export function drawDots(context, palette, colour, adopted, dots) {
  const offered = dots.filter(({ offer }) => offer > 0);
  if (adopted) {
    context.fillStyle = palette("ink");
    for (const { x, y, radius, offer } of offered) {
      const ring = Math.min(radius, 5) * (0.16 + 0.75 * Math.sqrt(offer));
      disc(context, x, y, radius + ring);
    }
  }
  context.fillStyle = palette(colour);
  for (const { x, y, radius } of dots) disc(context, x, y, radius);
  if (!adopted) {
    context.fillStyle = palette("paper");
    for (const { x, y, radius } of offered) {
      if (radius > SMALLEST_DISC) disc(context, x, y, 0.55 * radius);
    }
  }
}
