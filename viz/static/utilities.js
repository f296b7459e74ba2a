// A table of what each option was worth to one user at one step.
import { clamp, figure, h, isInfinite } from "./dom.js";
import { swatch } from "./marks.js";

export const TARGET = 0;
const MOST_OPTIONS = 8;

/** Return the options that get a row: of very many, the target, the one chosen and the best. */
function optionsToList(totals, choice) {
  const options = [...totals.keys()];
  if (options.length <= MOST_OPTIONS) return options;
  const best = [...options].sort((one, other) => totals[other] - totals[one]).slice(0, MOST_OPTIONS - 2);
  return options.filter((option) => option === TARGET || option === choice || best.includes(option));
}

/** Return a function from a total to the length of its bar, in percent. An option that is ruled out has none. */
function barScale(totals) {
  const finite = totals.filter((total) => !isInfinite(total));
  const lowest = Math.min(0, ...finite);
  const range = Math.max(...finite) - lowest || 1;
  return (total) => 100 * clamp((total - lowest) / range, 0, 1);
}

/** Where some parts count against an option, the others shrink, so that a bar's length is still its total. */
function utilityBar(parts, option, length) {
  const gains = Object.entries(parts).map(([part, values]) => [part, Math.max(values[option], 0)]);
  const sum = gains.reduce((all, [, gain]) => all + gain, 0) || 1;
  const piece = ([part, gain]) => h("i", { class: `abm-part-${part}`, style: `width: ${length * (gain / sum)}%` });
  return h("div", { class: "abm-bar" }, gains.map(piece));
}

/** Return the fewest decimals, from 2 to 4, at which the best total stands out from the next. */
function digitsFor(totals) {
  const [best, next] = [...totals].sort((one, other) => other - one);
  return [2, 3, 4].find((digits) => figure(best, digits) !== figure(next, digits)) ?? 2;
}

/** Round each part up or down so that they add up to the rounded total (the largest remainder method). */
function roundedToAddUp(parts, total, digits) {
  if (isInfinite(total)) return [...parts, total];
  const scale = 10 ** digits;
  const units = parts.map((part) => Math.floor(part * scale));
  const remainder = (at) => parts[at] * scale - units[at];
  const whole = Math.round(total * scale);
  const missing = whole - units.reduce((sum, each) => sum + each);
  const byRemainder = [...parts.keys()].sort((one, other) => remainder(other) - remainder(one));
  for (const at of byRemainder.slice(0, missing)) units[at] += 1;
  return [...units, whole].map((each) => each / scale);
}

export function utilityTable(run, user) {
  const choice = user.state;
  const offer = run.options.map((_, option) => (option === TARGET ? user.offer_worth : 0));
  const total = user.utilities.map((utility, option) => utility + offer[option]);
  const parts = { preference: user.preference, influence: user.influence, other: user.other, offer };
  if (user.other.every((value) => Math.abs(value) < 1e-9)) delete parts.other;
  const columns = [...Object.keys(parts), "total"];
  const digits = digitsFor(total);
  const options = optionsToList(total, choice);
  const lengthOf = barScale(options.map((option) => total[option]));

  const heading = (part) => {
    const title = part === "other" ? "Habit, noise, a rival's offer, or the agent's own rule" : "";
    return h("th", { title }, h("span", { class: `abm-part-${part}` }, part));
  };
  const rows = (option) => {
    const name = run.options[option];
    const exact = Object.values(parts).map((values) => values[option]);
    const shown = roundedToAddUp(exact, total[option], digits);
    const cells = columns.map((part, at) =>
      h("td", { "data-part": part }, part === "offer" && option !== TARGET ? "" : figure(shown[at], digits)),
    );
    const bar = utilityBar(parts, option, lengthOf(total[option]));
    return h(
      "tbody",
      { class: option === choice ? "chosen" : "" },
      h("tr", {}, h("th", { title: name }, swatch(run.world.colour(option)), name), cells),
      h("tr", {}, h("td", { colspan: cells.length + 1 }, bar)),
    );
  };
  const head = h("thead", {}, h("tr", {}, h("th", {}, "option"), columns.map(heading)));
  return h("table", { class: "abm-utilities" }, head, options.map(rows));
}
