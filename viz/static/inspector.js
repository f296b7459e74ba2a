// The card about one user: their reasons, their history and their influencers.
import { counted, figure, fill, h, icon, money, paragraphs, svg } from "./dom.js";
import { colourName, hasAdopted, stateName, swatch } from "./marks.js";
import { policyTag } from "./pane.js";
import { reasonsOf } from "./reasons.js";

const GUIDES = {
  choice: [
    "Each dot is a user. At every step they take the option that they value most: their own preference, plus the " +
      "influence of the neighbours who took it last time.",
    "The policy may offer money for the target option. An offer costs nothing if it is refused. The aim is to pay " +
      "a few users whom the rest will follow for free.",
  ],
  cascade: [
    "Each dot is a user. Every round the policy picks a few seeds, and word spreads from them along each tie by " +
      "chance, wave by wave. A line shows who may have passed it to whom.",
    "The policy must learn those chances. Regret is how many more users the best seeds, picked knowing them, " +
      "reach with the same luck.",
  ],
};

export class Inspector {
  /** `pick(place)` selects a user, or with null, no one. */
  constructor(pick) {
    this.pick = pick;
    this.labels = [];
    this.title = h("h3");
    this.body = h("div", { class: "abm-reasons" });
    this.search = h("input", {
      type: "search",
      placeholder: "Find a user",
      "aria-label": "Find a user",
      oninput: () => this.search.setCustomValidity(""),
      onkeydown: ({ key }) => key === "Enter" && this.#find(),
    });
    this.closer = h("button", { "aria-label": "Close the inspector", onclick: () => pick(null) }, icon("close"));
    // The body is rebuilt at every step, so a click's press and release may not meet the same button.
    const follow = ({ target }) => {
      const place = target.closest("[data-place]")?.dataset.place;
      if (place) pick(Number(place));
    };
    for (const name of ["pointerdown", "click"]) this.body.addEventListener(name, follow);
    const header = h("header", {}, this.title, this.search, this.closer);
    this.element = h("section", { class: "abm-card abm-inspector", "aria-label": "Inspector" }, header, this.body);
  }

  /** Explain a world's picture instead of a user. */
  showGuide(world, running) {
    this.closer.hidden = true;
    this.search.disabled = !running;
    const invitation = running && h("p", { class: "abm-invitation" }, "Press Play, or click a user to ask why.");
    fill(this.title, "What you see");
    fill(this.body, invitation, paragraphs(GUIDES[world]));
  }

  show(graph, run, frame) {
    this.labels = graph.labels;
    if (frame.place === null) return this.showGuide(run.world, true);
    this.closer.hidden = this.search.disabled = false;
    fill(this.title, `User ${graph.labels[frame.place]}`);
    const { followed, followers } = frame.panes[0].user;
    const account = ({ user }, index) =>
      h(
        "article",
        {},
        frame.panes.length > 1 && policyTag(run, index),
        reasonsOf(run, user, frame.step),
        historyOf(run, user, frame.step),
        influencerList(run, user, frame.step),
      );
    const ties = `Influenced by ${counted(followed, "user")}; influences ${figure(followers)}.`;
    fill(this.body, h("p", { class: "abm-small" }, ties), frame.panes.map(account));
  }

  #find() {
    const { labels, search } = this;
    const wanted = search.value.trim();
    if (!wanted) return;
    let place = labels.indexOf(wanted);
    if (place < 0) place = labels.findIndex((label) => label.toLowerCase().includes(wanted.toLowerCase()));
    if (place >= 0) {
      search.value = "";
      return this.pick(place);
    }
    search.setCustomValidity("No one on the picture has that name.");
    search.reportValidity();
  }
}

function historyOf(run, user, step) {
  if (user.states.length === 1) return null;
  const summary = h("p", { class: "abm-small" }, historySummary(run, user));
  const until = user.since + user.states.length - 1;
  const unit = run.world === "choice" ? "steps" : "rounds";
  const span = h("small", {}, `${unit} ${figure(user.since + 1)} to ${figure(until)}`);
  return [h("h4", {}, "History ", until > 1 && span), historyStrip(run, user, step - user.since), summary];
}

function historySummary(run, { states, offers }) {
  const played = states.length - 1;
  const adoptedAt = [...states.keys()].filter((at) => at > 0 && hasAdopted(run, states[at]));
  const paid = adoptedAt.reduce((sum, at) => sum + offers[at], 0);
  if (run.world === "cascade") {
    const seeded = paid ? `; a seed (bars) in ${figure(paid)}` : "";
    return `Reached in ${figure(adoptedAt.length)} of ${counted(played, "round")}${seeded}.`;
  }
  const cost = paid ? `; paid ${money(paid)} in all` : "";
  const key = offers.some((offer) => offer > 0) ? " Bars are offers." : "";
  return `Adopted at ${figure(adoptedAt.length)} of ${counted(played, "step")}${cost}.${key}`;
}

/** The user's state at each step, under bars for their offers. A step is 1 wide, and heights are in pixels. */
function historyStrip(run, { states, offers }, now) {
  const first = run.world === "choice" ? 0 : 1;
  const highest = Math.max(...offers);
  const outlines = {}; // one path for each colour, as a long run has too many steps for an element each
  const addBox = (colour, at, top, bottom) => {
    outlines[colour] ??= "";
    outlines[colour] += `M${at} ${top}h1V${bottom}h-1z`;
  };
  for (let at = first; at < states.length; at++) {
    addBox(colourName(run, states[at]), at, 20, 32);
    if (offers[at]) addBox(hasAdopted(run, states[at]) ? "ink" : "tie", at, 17 - (16 * offers[at]) / highest, 18);
  }
  const top = highest ? 0 : 18;
  const height = 37 - top;
  const viewBox = `${first} ${top} ${Math.max(states.length - first, 20)} ${height}`;
  return svg(
    "svg",
    { class: "abm-history", viewBox, height, preserveAspectRatio: "none", role: "img", "aria-label": "History" },
    Object.entries(outlines).map(([colour, d]) => svg("path", { d, style: `fill: var(--abm-${colour})` })),
    svg("path", { d: `M${now + 0.5} 33v4`, class: "now" }),
  );
}

function influencerList(run, { influencers, followed }, step) {
  if (followed === 0) return null;
  const { places, labels, weights, states } = influencers;
  const row = (label, at) =>
    h(
      "li",
      {},
      places[at] < 0 ? h("span", {}, label) : h("button", { "data-place": places[at] }, label),
      h("span", {}, swatch(colourName(run, states[at])), stateName(run, states[at])),
      h("span", {}, figure(weights[at], 2)),
    );
  const before = figure(Math.max(step - 1, 0));
  const columns = run.world === "choice" ? `their choice at step ${before}, and weight` : "their wave, and chance";
  const unnamed = followed - labels.length;
  return [
    h("h4", {}, "Influencers ", h("small", {}, columns)),
    h("ul", {}, labels.map(row)),
    unnamed > 0 && h("p", { class: "abm-small" }, `And ${figure(unnamed)} more.`),
  ];
}
