// A search box that lists the users whose names match.
import { figure, fill, h } from "./dom.js";

const MOST_MATCHES = 8;

/** Return text without case, accents or doubled spaces, so that "jose garcia" finds José García. */
function plain(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/\s+/g, " ").trim().toLowerCase();
}

export class Finder {
  #labels = [];
  #plainLabels = null;
  #matches = [];
  #active = 0;
  #id = `abm-matches-${Math.random().toString(36).slice(2)}`;

  /** `pick(place)` is given the user who is chosen. */
  constructor(pick) {
    this.pick = pick;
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

  set labels(labels) {
    if (labels !== this.#labels) this.#plainLabels = null;
    this.#labels = labels;
  }

  /** Return the places of the matches: the very name first, then names that start so, then any that has each word. */
  #matching(typed) {
    const wanted = plain(typed);
    const words = wanted.split(" ");
    this.#plainLabels ??= this.#labels.map(plain);
    const ranks = [[], [], [], []];
    this.#plainLabels.forEach((label, place) => {
      if (!words.every((word) => label.includes(word))) return;
      ranks[this.#labels[place] === typed ? 0 : label === wanted ? 1 : label.startsWith(wanted) ? 2 : 3].push(place);
    });
    return ranks.flat();
  }

  #search() {
    const typed = this.input.value.trim();
    const all = typed ? this.#matching(typed) : [];
    this.#matches = all.slice(0, MOST_MATCHES);
    const option = (place, at) =>
      h("li", { role: "option", id: `${this.#id}-${at}`, onclick: () => this.#choose(place) }, this.#labels[place]);
    fill(this.list, this.#matches.map(option));
    this.list.hidden = all.length === 0;
    const more = all.length > MOST_MATCHES && `And ${figure(all.length - MOST_MATCHES)} more.`;
    fill(this.remark, all.length === 0 ? "No one on the picture has that name." : more);
    this.#open(Boolean(typed));
    this.#activate(0);
  }

  #activate(active) {
    this.#active = active;
    [...this.list.children].forEach((option, at) => (option.ariaSelected = at === active));
    this.input.setAttribute("aria-activedescendant", this.list.children[active]?.id ?? "");
    this.list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  #open(open) {
    this.popup.hidden = !open;
    this.input.ariaExpanded = open;
  }

  #choose(place) {
    this.input.value = "";
    this.#search();
    this.pick(place);
  }

  #onKey(event) {
    if (this.popup.hidden) return;
    const count = this.#matches.length;
    if (event.key === "Escape") this.#open(false);
    else if (event.key === "Enter" && count) this.#choose(this.#matches[this.#active]);
    else if (event.key === "ArrowDown" && count) this.#activate((this.#active + 1) % count);
    else if (event.key === "ArrowUp" && count) this.#activate((this.#active + count - 1) % count);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
