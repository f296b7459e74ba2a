// The card beside the network: a guide, a list of users or groups, or why one user chose as they did.
import { explanationOf } from "./explanation.js";
import { arrange, fill, h, icon, paragraphs } from "./dom.js";
import { Finder } from "./finder.js";
import { creditList, groupList, paidList } from "./lists.js";

export class Inspector {
  #tabs = new Map();

  /** `on` has find(text); picked(user), for a user or null; and listed(name), for a list or null. */
  constructor(on) {
    this.on = on;
    this.title = h("h2", { tabindex: -1 });
    this.finder = new Finder(on.find, on.picked);
    const close = () => {
      this.title.focus({ preventScroll: true });
      on.picked(null);
    };
    this.closer = h("button", { "aria-label": "Close the inspector", onclick: close }, icon("close"));
    this.tabs = h("div", { class: "abm-tabs", role: "group", "aria-label": "Lists" });
    this.body = h("div", { class: "abm-reasons", tabindex: 0, role: "group", "aria-label": "Details" });
    // The body is rebuilt at every step, so a click's press and release may not meet the same button.
    const follow = (event) => {
      const user = event.target.closest("[data-user]")?.dataset.user;
      if (!user || (event.type === "click" && event.detail > 0)) return; // a pointer's click has had its press
      this.body.focus({ preventScroll: true });
      on.picked(Number(user));
    };
    for (const name of ["mousedown", "click"]) this.body.addEventListener(name, follow);
    const header = h("header", {}, this.title, this.finder.element, this.closer);
    const parts = [header, this.tabs, this.body];
    this.element = h("section", { class: "abm-card abm-inspector", "aria-label": "Inspector" }, parts);
  }

  clear() {
    this.element.hidden = true;
    fill(this.body);
  }

  /** `credits` is the answer on who brought in most, or a node that says why it is not here yet. */
  show(run, frame, credits) {
    const { inspected } = frame.panes[0];
    const lists = { ...run.world.lists(frame), ...(frame.groups && { groups: "Groups" }) };
    const list = frame.list in lists ? frame.list : null;
    this.element.hidden = false;
    this.closer.hidden = !inspected;
    this.tabs.hidden = Boolean(inspected);
    const tab = ([name, text]) => this.#tab(name, text, name === list);
    arrange(this.tabs, [[null, "Guide"], ...Object.entries(lists)].map(tab));
    fill(this.title, inspected ? `User ${inspected.label}` : (lists[list] ?? "What you see"));

    const focused = this.body.querySelector(":focus");
    fill(this.body, inspected ? explanationOf(run, frame) : contentOf(run, frame, list, credits));
    if (!focused) return;
    (this.body.querySelector(`[data-user="${focused.dataset.user}"]`) ?? this.body).focus({ preventScroll: true });
  }

  #tab(name, text, pressed) {
    if (!this.#tabs.has(name)) this.#tabs.set(name, h("button", { onclick: () => this.on.listed(name) }));
    const tab = this.#tabs.get(name);
    if (tab.textContent !== text) tab.textContent = text;
    tab.ariaPressed = pressed;
    return tab;
  }
}

function contentOf(run, frame, list, credits) {
  if (list === "groups") return groupList(run, frame);
  if (list === "credit") return credits instanceof Node ? credits : creditList(run, credits);
  if (list) return paidList(run, frame);
  return [h("p", { class: "abm-invitation" }, "Press Play, or click a user to ask why."), paragraphs(run.world.guide)];
}
