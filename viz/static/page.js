// The app's page. The settings have one home, `entries`, which the address mirrors and the server is sent whole.
import { Advice } from "./advice.js";
import { h, icon, percent } from "./dom.js";
import { Connection } from "./connection.js";
import { Items } from "./sidebar.js";
import { lostAlert } from "./status.js";
import { View } from "./view.js";

const PAGES = { "": "Simulate", campaign: "Plan a campaign" };
const PIECE_BYTES = 4_000_000; // a websocket message is limited to 16 MB
const DARK = matchMedia("(prefers-color-scheme: dark)");
const LOST =
  "The server is not answering. This page goes on when it does. If the server has stopped, start it again and reload.";

class Page {
  entries = Object.fromEntries(new URLSearchParams(location.search));
  #edited = false;
  #submitting = false;

  constructor(model) {
    this.connection = new Connection(model, true);
    this.view = new View(this.connection, (run) => this.advice.show(run));
    this.advice = new Advice(this.connection, this.view);
    this.settings = new Items({ edit: this.edit.bind(this), upload: this.#upload.bind(this) });
    this.tabs = Object.entries(PAGES).map(([page, text]) =>
      h("button", { "data-page": page, onclick: () => this.edit({ page }) }, text),
    );
    this.theme = h("button", { class: "abm-theme", onclick: () => this.#switchTheme() }, icon("theme"));
    const header = h(
      "header",
      {},
      h("h1", {}, document.title),
      this.theme,
      h("p", { class: "abm-hint" }, "Whom to pay, and how much, so that a choice spreads?"),
      h("nav", { class: "abm-tabs", "aria-label": "Pages" }, this.tabs),
    );
    this.sidebar = h("aside", { "aria-label": "Settings" }, header, this.settings.element);
    const lost = lostAlert(this.connection, LOST);
    const main = h("main", {}, lost, this.advice.above, this.view.element, this.advice.below);
    this.element = h("div", { class: "abm-page abm-ui" }, this.sidebar, main);
    DARK.addEventListener("change", () => this.#showTheme());
    this.#showTheme();
    this.edit({});
  }

  /** Drop the entries whose keys start with any of `clears`, and make the changes. A blank one means the default. */
  edit(changes, clears = []) {
    const kept = Object.entries(this.entries).filter(([key]) => !clears.some((start) => key.startsWith(start)));
    const entries = Object.entries({ ...Object.fromEntries(kept), ...changes }).filter(([, text]) => text);
    this.#setEntries(Object.fromEntries(entries));
    this.#edited = true;
    this.view.hold();
    if (!this.#submitting) this.#submit();
  }

  /** Send the entries until an answer comes that no edit has overtaken. Only that one is shown. */
  async #submit() {
    this.#submitting = this.element.ariaBusy = true;
    let form;
    while (this.#edited) {
      this.#edited = false;
      form = await this.connection.ask({ type: "form", entries: this.entries });
    }
    this.#submitting = this.element.ariaBusy = false;
    if (form.error) return this.view.show(null, form.error);
    const focused = document.activeElement;
    this.#setEntries(form.entries);
    this.settings.show(form.items);
    if (!focused.isConnected) this.settings.element.querySelector("button, select")?.focus({ preventScroll: true });
    this.element.dataset.page = form.page;
    for (const tab of this.tabs) tab.ariaPressed = tab.dataset.page === form.page;
    this.view.show(form.plan, form.why);
    this.view.player.select({ group: form.group });
  }

  #setEntries(entries) {
    this.entries = entries;
    const query = new URLSearchParams(entries).toString();
    history.replaceState(history.state, "", query ? `?${query}` : location.pathname);
  }

  /** Send a file, and then name it in the entries. One that is too large is refused on its size alone. */
  async #upload({ key }, file, say) {
    const id = `${Math.random().toString(36).slice(2, 6)}:${file.name}`;
    for (let start = 0; start === 0 || start < file.size; start += PIECE_BYTES) {
      say(`Sending… ${percent(start / (file.size || 1))}`);
      const buffers = [await file.slice(start, start + PIECE_BYTES).arrayBuffer()];
      const { refused } = await this.connection.ask({ type: "upload", id, size: file.size, start }, { buffers });
      if (refused) break;
    }
    say("Reading…");
    this.edit({ [key]: id }, [key]);
  }

  #switchTheme() {
    const dark = !this.element.classList.contains("abm-dark");
    if (dark === DARK.matches) localStorage.removeItem("abm-theme");
    else localStorage.setItem("abm-theme", dark ? "dark" : "light");
    this.#showTheme();
  }

  #showTheme() {
    const dark = (localStorage.getItem("abm-theme") ?? (DARK.matches ? "dark" : "light")) === "dark";
    this.element.classList.toggle("abm-dark", dark);
    this.theme.title = this.theme.ariaLabel = `Switch to the ${dark ? "light" : "dark"} theme`;
    this.view.redraw();
  }
}

export default {
  render({ model, el }) {
    // Solara's page names no language, and forbids zooming.
    document.documentElement.lang = "en";
    document.querySelector("meta[name=viewport]").content = "width=device-width, initial-scale=1";
    const page = new Page(model);
    el.append(page.element);
    return () => {
      page.view.close();
      page.connection.close();
    };
  },
};
