// A box that tells of work under way, or of what went wrong.
import { figure, h } from "./dom.js";

/** Return an alert that shows while the server does not answer. */
export function lostAlert(connection, text) {
  const alert = h("p", { class: "abm-lost", role: "alert", hidden: "" }, text);
  connection.addEventListener("change", () => (alert.hidden = !connection.lost));
  return alert;
}

export class Status {
  /** `changed()` is called when it shows something else. */
  constructor(changed = () => {}) {
    this.changed = changed;
    this.text = h("span");
    this.progress = h("progress", { "aria-label": "Progress" });
    this.button = h("button", { onclick: () => this.action.run() });
    this.element = h("div", { class: "abm-status" }, this.text, this.progress, this.button);
    this.hide();
  }

  hide() {
    this.kind = null;
    this.element.hidden = true;
    this.changed();
  }

  /** `kind` is "busy", "notice" or "error"; `action` has the `name` of a button, and `run`. */
  show(kind, text, action) {
    Object.assign(this, { kind, action });
    Object.assign(this.element, { hidden: false, role: kind === "error" ? "alert" : "status" });
    this.element.dataset.kind = kind;
    this.text.textContent = text;
    this.progress.hidden = kind !== "busy";
    this.progress.removeAttribute("value");
    this.button.hidden = !action;
    this.button.textContent = action?.name ?? "";
    this.changed();
  }

  fail(text) {
    this.show("error", text, { name: "Dismiss", run: () => this.hide() });
  }

  /**
   * Ask the server for long work, with its progress and a Cancel button, and give the answer to `done`.
   * Work that was asked for before is dropped.
   */
  async follow(connection, request, text, done) {
    this.abort();
    const { signal } = (this.work = new AbortController());
    const again = { name: "Try again", run: () => this.follow(connection, request, text, done) };
    const cancel = () => {
      this.abort();
      this.show("notice", "That was cancelled.", again);
    };
    const onProgress = ({ share, message, score }) => {
      const scored = score === undefined ? "" : ` Its last trial won ${figure(score)} adopters.`;
      if (this.text.textContent !== (message || text) + scored) this.text.textContent = (message || text) + scored;
      if (share !== undefined) this.progress.value = share;
    };
    this.show("busy", text, { name: "Cancel", run: cancel });
    const answer = await connection.ask(request, { signal, onProgress });
    if (answer.error) return this.fail(answer.error);
    this.hide();
    done(answer);
  }

  abort() {
    this.work?.abort();
    this.hide();
  }
}
