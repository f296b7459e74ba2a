// The settings, laid out as the server describes them. Elements are kept, so that focus and typing survive an update.
import { arrange, h, icon } from "./dom.js";

let fieldCount = 0;

/** Return a labelled control with a place for its hint and its error, and a function that updates those. */
function labelled(control, { label }) {
  const id = `abm-field-${fieldCount++}`;
  const name = h("label", { for: id }, label);
  const error = h("p", { class: "abm-error", id: `${id}-error`, role: "alert" });
  const hint = h("p", { class: "abm-hint", id: `${id}-hint` });
  control.id = id;
  control.setAttribute("aria-describedby", `${error.id} ${hint.id}`);
  const element = h("div", { class: "abm-field" }, h("div", { class: "abm-box" }, name, control), error, hint);
  const describe = (item) => {
    name.textContent = item.label;
    hint.textContent = item.hint;
    if (error.textContent !== item.error) error.textContent = item.error;
    control.ariaInvalid = Boolean(item.error);
  };
  return [element, describe];
}

// For each kind of item, a function that builds it and returns its element and how to update it.
const BUILDERS = {
  text(item, { edit }) {
    let stated = "";
    const typing = (on) => input.classList.toggle("abm-typing", on);
    // The text goes with the event. Until then it is the visitor's alone, and no answer overwrites it.
    const commit = () => {
      if (!input.classList.contains("abm-typing")) return;
      typing(false);
      stated = input.value;
      edit({ [item.key]: input.value.trim() });
    };
    const onkeydown = (event) => {
      if (event.key === "Enter") commit();
      if (event.key !== "Escape" || !input.classList.contains("abm-typing")) return;
      event.stopPropagation();
      typing(false);
      input.value = stated;
    };
    const listeners = { oninput: () => typing(true), onblur: commit, onkeydown };
    const input = h("input", { type: "text", autocomplete: "off", spellcheck: false, ...listeners });
    const [element, describe] = labelled(input, item);
    const update = (item) => {
      describe(item);
      stated = item.value;
      if (!input.classList.contains("abm-typing") && input.value !== stated) input.value = stated;
    };
    return [element, update];
  },

  menu(item, { edit }) {
    const select = h("select", { onchange: () => edit({ [item.key]: select.value }, item.clears) });
    const [element, describe] = labelled(select, item);
    let listed;
    const update = (latest) => {
      describe((item = latest));
      if (listed !== JSON.stringify(item.choices)) {
        select.replaceChildren(...item.choices.map(([value, text]) => h("option", { value }, text)));
      }
      listed = JSON.stringify(item.choices);
      select.value = item.value;
    };
    return [element, update];
  },

  file(item, { upload }) {
    const text = h("span");
    const onchange = () => {
      const [file] = input.files;
      if (file) upload(item, file, (words) => (text.textContent = words));
      input.value = ""; // so that the same file can be chosen again
    };
    const input = h("input", { type: "file", hidden: "", onchange });
    const button = h("button", { class: "abm-upload", onclick: () => input.click() }, icon("upload"), text);
    const update = (latest) => {
      item = latest;
      text.textContent = item.label;
      button.title = item.hint;
    };
    return [h("div", {}, input, button), update];
  },

  button(item, { edit }) {
    const button = h("button", { class: "abm-action", onclick: () => edit(item.sets, item.clears) });
    return [button, (latest) => (button.textContent = (item = latest).label)];
  },

  note() {
    const element = h("p", { class: "abm-hint" });
    return [element, ({ text }) => (element.textContent = text)];
  },

  error() {
    const element = h("p", { class: "abm-error", role: "alert" });
    return [element, ({ text }) => element.textContent === text || (element.textContent = text)];
  },

  section(item, on) {
    const items = new Items(on);
    return [h("section", {}, h("h2", {}, item.title), items.element), (latest) => items.show(latest.items)];
  },

  row: (item, on) => BUILDERS.part(item, on),

  part(item, on) {
    const items = new Items(on);
    items.element.className = `abm-${item.kind}`;
    items.element.dataset.key = item.key;
    return [items.element, (latest) => items.show(latest.items)];
  },

  fold(item, on) {
    const items = new Items(on);
    const summary = h("summary");
    const onkeydown = (event) => {
      if (event.key !== "Escape" || !details.open) return;
      event.stopPropagation();
      summary.focus();
      details.open = false;
    };
    const details = h("details", { onkeydown }, summary, items.element);
    let unfolded = false;
    const update = (latest) => {
      summary.textContent = latest.title;
      if (latest.unfolded && !unfolded) details.open = true;
      unfolded = latest.unfolded;
      items.show(latest.items);
    };
    return [details, update];
  },
};

export class Items {
  #built = new Map();

  /** `on` has edit(changes, prefixes of the entries to clear) and upload(item, file, say). */
  constructor(on) {
    this.on = on;
    this.element = h("div", { class: "abm-items" });
  }

  show(items) {
    const before = this.#built;
    this.#built = new Map();
    items.forEach((item, at) => {
      const name = `${item.kind} ${item.key ?? at}`;
      const [element, update] = before.get(name) ?? BUILDERS[item.kind](item, this.on);
      update(item);
      this.#built.set(name, [element, update]);
    });
    const elements = [...this.#built.values()].map(([element]) => element);
    arrange(this.element, elements);
  }
}
