// Why one user did as they did at one step, in a sentence and, in the choice world, a table.
import { clamp, counted, figure, h, isInfinite, money } from "./dom.js";
import { colourName, swatch, TARGET } from "./marks.js";

const MOST_OPTIONS = 8;

export function reasonsOf(run, account, step) {
  const at = step - account.since;
  const user = { ...account, state: account.states[at], offer: account.offers[at] };
  if (run.world === "cascade") return h("p", { class: "abm-verdict" }, cascadeVerdict(user, step));
  return [h("p", { class: "abm-verdict" }, choiceVerdict(run, user, step)), utilityTable(run, user)];
}

function cascadeVerdict(user, step) {
  const wave = user.state;
  const tried = counted(user.tried, "influencer");
  if (step === 0) return "No round has been played yet.";
  if (wave === 0) return "A seed: the policy chose them this round.";
  if (wave > 0) return `Reached in wave ${wave}, having ${tried} in the wave before.`;
  return user.tried ? `Not reached, though word got to ${tried}.` : "Not reached, nor was any influencer.";
}

function choiceVerdict(run, user, step) {
  const { state: choice, offer } = user;
  const name = run.options[choice];
  const price = money(user.price);
  if (step === 0) return `Starts with ${name}, the option that they like best.`;
  if (choice !== user.by_rule) {
    return `Chose ${name} by a rule of their own; ${run.options[user.by_rule]} scored highest.`;
  }
  if (choice === TARGET) {
    if (!offer) return "Adopted for free: the target scored highest without an offer.";
    const least = user.price ? `The least they would take was ${price}.` : "They would have done it for free.";
    return `Paid ${money(offer)} to adopt. ${least}`;
  }
  const done = offer ? `Refused ${money(offer)} and chose ${name}.` : `Chose ${name}, with no offer.`;
  if (user.price > 1) return `${done} No offer could have won them, as offers stop at 1.`;
  return `${done} An offer of ${price} would have won them.`;
}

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

function utilityTable(run, user) {
  const choice = user.state;
  const offer = run.options.map((_, option) => (option === TARGET ? user.offer : 0));
  const total = user.utilities.map((utility, option) => utility + offer[option]);
  const parts = { preference: user.preference, influence: user.influence, other: user.other, offer };
  if (user.other.every((value) => Math.abs(value) < 1e-9)) delete parts.other;
  const columns = Object.entries({ ...parts, total });
  const options = optionsToList(total, choice);
  const lengthOf = barScale(options.map((option) => total[option]));

  const heading = ([part]) => {
    const title = part === "other" ? "Habit, noise, or the agent's own rule" : "";
    return h("th", { title }, h("span", { class: `abm-part-${part}` }, part));
  };
  const rows = (option) => {
    const name = run.options[option];
    const cells = columns.map(([part, values]) =>
      h("td", { "data-part": part }, part === "offer" && option !== TARGET ? "" : figure(values[option], 2)),
    );
    const bar = utilityBar(parts, option, lengthOf(total[option]));
    return h(
      "tbody",
      { class: option === choice ? "chosen" : "" },
      h("tr", {}, h("th", { title: name }, swatch(colourName(run, option)), name), cells),
      h("tr", {}, h("td", { colspan: cells.length + 1 }, bar)),
    );
  };
  return h("table", {}, h("thead", {}, h("tr", {}, h("td"), columns.map(heading))), options.map(rows));
}
