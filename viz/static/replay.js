// How a real campaign's log is shown: like the choice world, with gaps, and with the advised offers as a last step.
import { policyLines } from "./charts.js";
import { CHOICE } from "./choice.js";
import { counted, figure, money, percent } from "./dom.js";
import { TARGET } from "./utilities.js";

function adviceFor({ offer, chance, chance_unpaid: unpaid }) {
  if (!offer) return `No offer is advised. Their chance of adopting is ${percent(unpaid)}.`;
  if (chance === null) return `Offer ${money(offer)}, as part of the pilot.`;
  return `Offer ${money(offer)}: it takes their chance of adopting from ${percent(unpaid)} to ${percent(chance)}.`;
}

export const REPLAY = {
  ...CHOICE,
  speed: 2,
  logged: true,
  credit: null,
  lists: ({ unanswered }) => ({ now: unanswered ? "To be offered" : "Paid now", total: "Paid so far" }),
  guide: [
    "Each dot is a person in the log, coloured by what they chose. Press Play to replay it.",
    "With a budget, the last step shows the advice: people are as the log left them, and each ring is an offer.",
  ],
  stateName: (run, state) => run.options[state] ?? "not observed",
  clock: (run, step) => run.step_names[step],
  influencerColumns: () => "their choice at the step before",

  legend(run, { unanswered }) {
    const [target] = run.options;
    const unknown = run.gaps ? [{ colour: "tie", kind: "small", text: "Not observed" }] : [];
    const offers = [
      { colour: "option-0", kind: "paid", text: "Paid (thicker: more)" },
      { colour: "option-1", kind: "refused", text: "Refused an offer" },
    ];
    return [
      { colour: "option-0", text: `${unanswered ? "Last chose" : "Chose"} ${target}` },
      { colour: "option-1", text: "Did not" },
      ...(unanswered ? [{ colour: "tie", kind: "paid", text: "To be offered (thicker: more)" }] : offers),
      ...unknown,
    ];
  },

  caption(run, frame, pane) {
    return frame.unanswered ? counted(pane.offered, "offer") : CHOICE.caption(run, frame, pane);
  },

  tip(run, frame, state, offer) {
    if (!frame.unanswered) return CHOICE.tip.call(this, run, frame, state, offer);
    return offer ? `to be offered ${money(offer)}` : "no offer";
  },

  figures(run, frame, pane) {
    if (!frame.unanswered) return CHOICE.figures(run, frame, pane);
    return [
      ["offered", figure(pane.offered), "offers to make"],
      ["face", money(pane.face_value), "at face value"],
    ];
  },

  charts: (run, rows) => [
    { title: "Adopters observed", format: figure, origin: 1, lines: policyLines(run, rows, "adopters") },
    { title: "Spending", format: money, origin: 1, lines: policyLines(run, rows, "spent") },
  ],

  reasons(run, frame, user) {
    const { state, offer } = user;
    if (frame.unanswered) return [adviceFor(user)];
    if (state < 0) return [offer ? `Was offered ${money(offer)}; the log has no answer.` : "The log has no answer."];
    if (state === TARGET) return [offer ? `Paid ${money(offer)} to adopt.` : "Adopted with no offer."];
    return [`Did not choose ${run.options[TARGET]}${offer ? `, refusing ${money(offer)}` : ", with no offer"}.`];
  },
};
