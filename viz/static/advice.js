// The campaign page's answers: the advice in words, the forecast, what the log shows, and the table of offers.
import { userLink } from "./explanation.js";
import { Chart, referenceLine } from "./charts.js";
import { figure, fill, h, icon, money, paragraphs, percent } from "./dom.js";
import { Status } from "./status.js";

const ROWS_AT_A_TIME = 50;
const OFFER_COLUMNS = {
  labels: ["Person", null],
  offer: ["Offer", money],
  chance: ["Chance with it", percent],
  chance_unpaid: ["Chance without", percent],
  reach: ["Reach", (value) => figure(value, 2)],
};
const BY_NAME = new Intl.Collator("en", { numeric: true });

function card(title, ...content) {
  return h("section", { class: "abm-card abm-text", "aria-label": title }, h("h2", {}, title), content);
}

/** The people to pay, sorted by whichever column was clicked last. */
class OfferTable {
  #column = "offer";
  #descending = true;
  #count = ROWS_AT_A_TIME;

  /** `offers` has an array for each column; `pick(user)` shows a person. */
  constructor(offers, pick) {
    this.offers = offers;
    const heading = ([column, [text]]) =>
      h("th", { scope: "col", "data-column": column }, h("button", { onclick: () => this.#sortBy(column) }, text));
    this.headings = Object.entries(OFFER_COLUMNS).map(heading);
    const onclick = ({ target }) => target.dataset.user && pick(Number(target.dataset.user));
    this.body = h("tbody", { onclick });
    const showMore = () => {
      this.#count *= 4;
      this.#draw();
    };
    this.more = h("button", { onclick: showMore });
    const table = h("table", { class: "abm-list" }, h("thead", {}, h("tr", {}, this.headings)), this.body);
    this.element = h("div", { class: "abm-offers" }, table, this.more);
    this.#draw();
  }

  #sortBy(column) {
    this.#descending = column === this.#column ? !this.#descending : column !== "labels";
    this.#column = column;
    this.#draw();
  }

  #draw() {
    const { offers } = this;
    const values = offers[this.#column];
    const compare = this.#column === "labels" ? BY_NAME.compare : (one, other) => one - other;
    const way = this.#descending ? -1 : 1;
    const order = [...values.keys()].sort((one, other) => way * compare(values[one], values[other]));
    const cell = (at, [column, [, format]]) =>
      format
        ? h("td", {}, offers[column][at] === null ? "–" : format(offers[column][at]))
        : h("th", { scope: "row" }, userLink(offers.labels[at], offers.users[at]));
    const columns = Object.entries(OFFER_COLUMNS);
    const row = (at) => h("tr", {}, ...columns.map((column) => cell(at, column)));
    fill(this.body, order.slice(0, this.#count).map(row));
    for (const heading of this.headings) {
      heading.ariaSort = heading.dataset.column !== this.#column ? null : this.#descending ? "descending" : "ascending";
    }
    this.more.hidden = order.length <= this.#count;
    this.more.textContent = `Show more of the ${figure(order.length)}`;
  }
}

export class Advice {
  constructor(connection, view) {
    Object.assign(this, { connection, view });
    this.status = new Status();
    this.chart = new Chart((step) => this.chart.show(this.chart.shown, step, this.chart.shown.lastStep));
    this.above = h("div", { class: "abm-advice" });
    this.below = h("div", { class: "abm-advice" });
  }

  /** Show what a run has to say of a real campaign, if anything. */
  show(run) {
    this.status.abort();
    this.chart.clear();
    fill(this.above);
    fill(this.below);
    if (!run?.findings) return;
    const findings = card("What the log shows", paragraphs(run.findings));
    if (!run.advice) return fill(this.above, card("Advice", h("p", {}, run.why_no_advice)), findings);

    const { sentences, offers } = run.advice;
    const download = (what, kind) => {
      const onclick = () => this.view.download({ kind, ending: `-${what}.${kind}` });
      return h("button", { onclick }, icon("download"), `Download the ${what}`);
    };
    const downloads = h("div", { class: "abm-actions" }, download("offers", "csv"));
    downloads.firstChild.className = "abm-primary";
    const outlook = h("div");
    this.chart.element.hidden = true;
    const forecast = card("Forecast", this.status.element, outlook, this.chart.element);
    fill(this.above, card("Advice", paragraphs(sentences), downloads), forecast, findings);
    const pick = (user) => {
      this.view.pick(user);
      this.view.element.scrollIntoView({ block: "nearest" });
    };
    const reach = h("p", { class: "abm-small" }, "Reach is the adopter-steps that a person's adopting should bring.");
    fill(this.below, card("People to pay", reach, new OfferTable(offers, pick).element));
    const request = { type: "forecast", plan: run.plan };
    this.status.follow(this.connection, request, "Playing the campaign out…", (answer) => {
      fill(outlook, paragraphs(answer.sentences));
      downloads.append(download("report", "html"));
      this.#plot(answer);
    });
  }

  #plot({ logged, advised, nothing }) {
    const lines = [
      ...(advised ? [{ name: "with the advice", colour: "policy-0", ...advised }] : []),
      { ...referenceLine("doing nothing"), ...nothing },
      { name: "the log, gaps filled in", colour: "option-0", values: logged },
    ];
    const last = nothing.values.length - 1;
    this.chart.element.hidden = false;
    this.chart.show({ title: "Adopters, with 90% bands", format: figure, origin: 1, lines }, last, last);
  }
}
