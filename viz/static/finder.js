// A search box that lists the users whose names match.
import { figure, fill, h } from "./dom.js";

export class Finder {
  #matches = null; // a promise of the answer for the text in the box
  #active = 0;
  #id = `abm-matches-${Math.random().toString(36).slice(2)}`;

  /** `find(text)` promises the best matches' `users` and `labels`, and the `count` of all. `pick(user)` takes one. */
  constructor(find, pick) {
    Object.assign(this, { find, pick });
    this.list = h("ul", { role: "listbox", id: this.#id, "aria-label": "Matches" });
    this.remark = h("p", { class: "abm-small", role: "status" });
    // The box keeps the focus during a click on a match, or the list would close under the pointer.
    const onmousedown = (event) => event.preventDefault();
    this.popup = h("div", { class: "abm-matches", hidden: "", onmousedown }, this.list, this.remark);
    this.input = h("input", {
      type: "text",
      role: "combobox",
      autocomplete: "off",
      placeholder: "Find a user",
      "aria-label": "Find a user",
      "aria-controls": this.#id,
      "aria-expanded": false,
      oninput: () => this.#search(),
      onfocus: () => this.#search(),
      onblur: () => this.#open(false),
      onkeydown: (event) => this.#onKey(event),
    });
    this.element = h("div", { class: "abm-finder" }, this.input, this.popup);
  }

  async #search() {
    const text = this.input.value.trim();
    const matches = (this.#matches = text ? this.find(text) : null);
    this.#active = 0;
    if (!matches) return this.#open(false);
    const { users = [], labels, count, error } = await matches;
    if (matches !== this.#matches) return;
    const option = (user, at) =>
      h("li", { role: "option", id: `${this.#id}-${at}`, onclick: () => this.#choose(user) }, labels[at]);
    fill(this.list, users.map(option));
    this.list.hidden = users.length === 0;
    const more = count > users.length && `And ${figure(count - users.length)} more.`;
    fill(this.remark, error ?? (count === 0 ? "No one has that name." : more));
    this.#open(this.input.matches(":focus"));
    this.#activate(0);
  }

  #activate(active) {
    this.#active = active;
    [...this.list.children].forEach((option, at) => (option.ariaSelected = at === active));
    this.input.setAttribute("aria-activedescendant", this.list.children[active]?.id ?? "");
    this.popup.scrollIntoView({ block: "nearest" });
  }

  #open(open) {
    this.popup.hidden = !open;
    this.input.ariaExpanded = open;
  }

  #choose(user) {
    this.input.value = "";
    this.#search();
    this.pick(user);
  }

  /** Enter may come before the matches do. */
  async #chooseActive() {
    const active = this.#active;
    const user = (await this.#matches).users?.[active];
    if (user !== undefined) this.#choose(user);
  }

  #onKey(event) {
    const count = this.list.children.length;
    if (event.key === "Enter" && this.#matches) this.#chooseActive();
    else if (this.popup.hidden) return;
    else if (event.key === "Escape") this.#open(false);
    else if (event.key === "ArrowDown" && count) this.#activate((this.#active + 1) % count);
    else if (event.key === "ArrowUp" && count) this.#activate((this.#active + count - 1) % count);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
