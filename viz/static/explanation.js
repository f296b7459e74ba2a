// What the inspector shows of one user: their reasons, their history and their influencers.
import { counted, figure, h, svg } from "./dom.js";
import { policyTag, swatch } from "./marks.js";

/** Return a user's name, as a button that opens the inspector. */
export function userLink(label, user) {
  return h("button", { class: "abm-link", "data-user": user }, label);
}

export function explanationOf(run, frame) {
  const { followed, followers, attributes, drawn } = frame.panes[0].inspected;
  const article = ({ inspected: user }, index) => {
    const at = frame.step - user.since;
    const [verdict, table] = run.world.reasons(run, frame, { ...user, state: user.states[at], offer: user.offers[at] });
    return h(
      "article",
      {},
      frame.panes.length > 1 && policyTag(run, index),
      h("p", { class: "abm-verdict" }, verdict),
      table,
      historyOf(run, user, frame.step),
      influencerList(run, user, frame.step),
    );
  };
  const facts = attributes.map(([name, value]) => (value.startsWith(`${name} `) ? `${value}.` : `${name}: ${value}.`));
  if (run.linked) facts.push(`Influenced by ${counted(followed, "user")}; influences ${figure(followers)}.`);
  if (!drawn) facts.push("Not in the sample that is drawn.");
  return [facts.length > 0 && h("p", { class: "abm-small" }, facts.join(" ")), frame.panes.map(article)];
}

function historyOf({ world }, { since, states, offers, answered }, step) {
  // A simulation's step 0 is where it starts from, while every step of a log has happened.
  const skipped = since === 0 && !world.logged ? 1 : 0;
  const known = states.slice(0, answered && answered - since); // the advice has no answers yet
  const steps = [...known.keys()].slice(skipped);
  if (steps.length === 0) return null;
  const adopted = steps.filter((at) => world.adopted(states[at]));
  const paid = adopted.reduce((sum, at) => sum + offers[at], 0);
  const offered = offers.some((offer) => offer > 0);
  const summary = world.history(steps.filter((at) => world.present(states[at])).length, adopted.length, paid, offered);
  const [first, last] = [steps[0], steps.at(-1)].map((at) => figure(since + at + (world.logged ? 1 : 0)));
  return [
    h("h3", {}, "History ", steps.length > 1 && h("small", {}, `${world.unit}s ${first} to ${last}`)),
    historyStrip(world, known, offers, skipped, step - since),
    h("p", { class: "abm-small" }, summary),
  ];
}

/** The user's states from `first` on, under bars for their offers. A step is 1 wide, and heights are in pixels. */
function historyStrip(world, states, offers, first, now) {
  const highest = Math.max(...offers);
  const outlines = {}; // one path for each colour, as a long run has too many steps for an element each
  const addBox = (colour, at, top, bottom) => {
    outlines[colour] ??= "";
    outlines[colour] += `M${at} ${top}h1V${bottom}h-1z`;
  };
  for (let at = first; at < offers.length; at++) {
    if (at < states.length && world.present(states[at])) addBox(world.colour(states[at]), at, 20, 32);
    if (offers[at]) addBox(world.adopted(states[at]) ? "ink" : "tie", at, 17 - (16 * offers[at]) / highest, 18);
  }
  const top = highest ? 0 : 18;
  const height = 37 - top;
  const viewBox = `${first} ${top} ${Math.max(offers.length - first, 20)} ${height}`;
  return svg(
    "svg",
    { class: "abm-history", viewBox, height, preserveAspectRatio: "none", role: "img", "aria-label": "History" },
    Object.entries(outlines).map(([colour, d]) => svg("path", { d, style: `fill: var(--abm-${colour})` })),
    svg("path", { d: `M${now + 0.5} 33v4`, class: "now" }),
  );
}

function influencerList(run, { influencers, followed }, step) {
  if (followed === 0) return null;
  const { users, labels, weights, states } = influencers;
  const row = (label, at) =>
    h(
      "li",
      {},
      userLink(label, users[at]),
      h("span", {}, swatch(run.world.colour(states[at])), run.world.stateName(run, states[at])),
      h("span", {}, weights && figure(weights[at], 2)),
    );
  const unnamed = followed - labels.length;
  return [
    h("h3", {}, "Influencers ", h("small", {}, run.world.influencerColumns(step))),
    h("ul", { class: "abm-influencers" }, labels.map(row)),
    unnamed > 0 && h("p", { class: "abm-small" }, `And ${figure(unnamed)} more.`),
  ];
}
