// How users' dots and the legend's swatches are drawn. What a colour means is up to the world.
import { h } from "./dom.js";

const GROUP_COLOURS = 10;
const SMALLEST_DISC = 1.1; // a radius in pixels

/** Return a function from a colour's name to its value under the element's current theme. */
export function paletteOf(element) {
  const style = getComputedStyle(element);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--abm-${name}`));
}

export function groupColour(group) {
  return `group-${Math.min(group, GROUP_COLOURS - 1)}`;
}

/** `kind` is "paid" for a ringed dot, "refused" for a hollow one, "faint" or "small". */
export function swatch(colour, kind = "") {
  return h("i", { class: `abm-swatch ${kind}`, style: `--colour: var(--abm-${colour})` });
}

export function policyTag(run, index) {
  const style = `--colour: var(--abm-policy-${index})`;
  return h("span", { class: "abm-tag", style }, run.policies[index].label);
}

/** Return the legend's entries: the world's own, or those of the groups if users are coloured by them. */
export function legendOf(run, frame) {
  const { groups } = frame;
  const entries = run.world.legend(run, frame);
  if (!groups) return entries;
  const names = groups.names.slice(0, GROUP_COLOURS);
  if (groups.names.length > GROUP_COLOURS) names[GROUP_COLOURS - 1] = "Other groups";
  return [
    ...names.map((text, group) => ({ colour: groupColour(group), text })),
    { colour: "tie", kind: "faint", text: `Faint: not ${run.world.won}` },
    ...entries.flatMap((entry) => (entry.kind ? [{ ...entry, colour: "tie" }] : [])),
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

/** Draw dots of one colour. A dot's `offer` is a share of the largest possible; `taken` says whether offers were. */
export function drawDots(context, palette, { colour, taken, faint }, dots) {
  const offered = dots.filter(({ offer }) => offer > 0);
  if (taken) {
    context.fillStyle = palette("ink");
    for (const { x, y, radius, offer } of offered) {
      const ring = Math.min(radius, 5) * (0.16 + 0.75 * Math.sqrt(Math.min(offer, 1)));
      disc(context, x, y, radius + ring);
    }
  }
  // Mixed with the paper rather than transparent, so that a ring does not show through.
  context.fillStyle = faint ? `color-mix(in srgb, ${palette(colour)} 30%, ${palette("paper")})` : palette(colour);
  for (const { x, y, radius } of dots) disc(context, x, y, radius);
  if (!taken) {
    context.fillStyle = palette("paper");
    for (const { x, y, radius } of offered) {
      if (radius > SMALLEST_DISC) disc(context, x, y, 0.55 * radius);
    }
  }
}
