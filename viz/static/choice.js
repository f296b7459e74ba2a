// How the choice world is shown. A user's state is their option, where 0 is the target, or -1 if they are absent.
import { policyLines, referenceLine } from "./charts.js";
import { counted, figure, money, roundedUp } from "./dom.js";
import { TARGET, utilityTable } from "./utilities.js";

const OPTION_COLOURS = 6;

function optionColour(state) {
  return state < 0 ? "tie" : `option-${Math.min(state, OPTION_COLOURS - 1)}`;
}

/** Return a sentence on the least offer that wins a user. It names only an offer that could be made, and would. */
function winningOffer(run, { price, eligible }) {
  if (run.own_rule) return "They choose by a rule of their own, so no offer is sure to win them.";
  if (!eligible) return "They are not eligible for offers.";
  if (price > run.largest_offer) return `No offer could have won them, as offers stop at ${money(run.largest_offer)}.`;
  const voucher = run.vouchers.find((amount) => amount >= price);
  if (voucher) return `A voucher of ${money(voucher)} would have won them.`;
  return `An offer of ${money(Math.min(roundedUp(price), run.largest_offer))} would have won them.`;
}

function choiceVerdict(run, user, step) {
  const { state, offer, price } = user;
  const name = run.options[state];
  if (step === 0) return `Starts with ${name}, ${run.fitted ? "where the log ends" : "which they like best"}.`;
  if (state !== user.by_rule) {
    return `Chose ${name} by a rule of their own; ${run.options[user.by_rule]} scored highest.`;
  }
  if (state !== TARGET) {
    const done = offer ? `Refused ${money(offer)} and chose ${name}.` : `Chose ${name}, with no offer.`;
    return `${done} ${winningOffer(run, user)}`;
  }
  if (!offer) return "Adopted for free: the target scored highest without an offer.";
  if (run.own_rule) return `Paid ${money(offer)} to adopt.`;
  const least = `The least they would take was ${money(Math.min(roundedUp(price), offer))}.`;
  return `Paid ${money(offer)} to adopt. ${price ? least : "They would have done it for free."}`;
}

/** Return a line for each rival of each policy. */
function rivalLines(run, rows, measure) {
  return run.rivals.flatMap(({ option, state }) =>
    policyLines(run, rows, `${measure}_${option}`).map(({ name, values }, index) => ({
      name: run.policies.length > 1 ? `${option}, against ${name}` : option,
      colour: optionColour(state),
      dashed: index > 0,
      values,
    })),
  );
}

export const CHOICE = {
  unit: "step",
  speed: 5,
  won: "adopted",
  paid: "Paid",
  credit: "The adopter-steps that the offers added, shared among those who were paid,",
  lists: () => ({ now: "Paid now", total: "Paid so far", credit: "Brought in" }),
  guide: [
    "Each dot is a user. At every step they take the option that they value most: their own preference, plus the " +
      "influence of the neighbours who took it last time.",
    "The policy may offer money for the target option. An offer costs nothing if it is refused. The aim is to pay " +
      "a few users whom the rest will follow for free.",
  ],
  colour: optionColour,
  present: (state) => state >= 0,
  adopted: (state) => state === TARGET,
  amount: money,
  stateName: (run, state) => run.options[state] ?? "absent",
  clock: (run, step, last) => `Step ${figure(step)}${last === undefined ? "" : ` of ${figure(last)}`}`,
  caption: (run, frame, pane) => `${figure(pane.adopters)} of ${figure(pane.present)} adopt`,
  influencerColumns: (step) => `their choice at step ${figure(Math.max(step - 1, 0))}, and weight`,

  legend(run) {
    const others = run.options.slice(1, OPTION_COLOURS).map((name, at) => ({
      colour: optionColour(at + 1),
      text: at === OPTION_COLOURS - 2 && run.options.length > OPTION_COLOURS ? "Chose another" : `Chose ${name}`,
    }));
    const target = run.options[TARGET] === "target" ? "" : ` ${run.options[TARGET]}`;
    return [
      { colour: "option-0", text: `Adopted${target} for free` },
      { colour: "option-0", kind: "paid", text: "Paid (thicker: more)" },
      { colour: "option-1", kind: "refused", text: "Refused an offer" },
      ...others,
      ...(run.gaps ? [{ colour: "tie", kind: "small", text: "Absent" }] : []),
    ];
  },

  tip(run, frame, state, offer) {
    if (state < 0) return `${this.stateName(run, state)}${offer ? `; offered ${money(offer)}` : ""}`;
    if (state === TARGET) return offer ? `paid ${money(offer)} to adopt` : "adopted for free";
    return `chose ${run.options[state]}${offer ? `, refusing ${money(offer)}` : ""}`;
  },

  figures(run, frame, pane) {
    const rival = ({ option, policy }) => [
      [`adopters_${option}`, figure(pane[`adopters_${option}`]), `${option} (${policy})`],
      [`spent_${option}`, money(pane[`spent_${option}`]), `spent on ${option}`],
    ];
    return [
      ["adopters", figure(pane.adopters), `adopters of ${figure(pane.present)}`],
      ["paid", figure(pane.paid)],
      ["free", figure(pane.free), "for free"],
      ["refused", figure(pane.refused)],
      ["spent", money(pane.spent)],
      ...run.rivals.flatMap(rival),
    ];
  },

  charts(run, rows) {
    const lines = (measure) => [...policyLines(run, rows, measure), ...rivalLines(run, rows, measure)];
    const unpaid = rows.map((row) => row.reference);
    // With a total, a policy may spend more or less than its share. Either figure can depend on what it spent before.
    const limit = run.has_total ? "even share" : "budget";
    const budgets = policyLines(run, rows, "budget")
      .slice(0, run.budgets_differ ? undefined : 1)
      .map(({ name, colour, values }, _, all) =>
        all.length > 1 ? { ...referenceLine(`${limit}, ${name}`, values), colour } : referenceLine(limit, values),
      );
    return [
      { title: "Adopters", format: figure, lines: [...lines("adopters"), referenceLine("no incentive", unpaid)] },
      { title: "Spending", format: money, lines: [...lines("spent"), ...budgets] },
    ];
  },

  reasons(run, frame, user) {
    if (user.state < 0) return ["Absent at this step: they neither choose nor influence."];
    return [choiceVerdict(run, user, frame.step), utilityTable(run, user)];
  },

  history(steps, adopted, paid, offered) {
    const cost = paid ? `; paid ${money(paid)} in all` : "";
    return `Adopted at ${figure(adopted)} of ${counted(steps, "step")}${cost}.${offered ? " Bars are offers." : ""}`;
  },
};
