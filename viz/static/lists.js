// Who is paid most, who brought in most, and how each group fares.
import { userLink } from "./explanation.js";
import { capitalised, figure, h, percent } from "./dom.js";
import { groupColour, policyTag, swatch } from "./marks.js";

function listTable(headings, rows) {
  const cell = (text) => h("td", {}, text);
  const row = ([name, ...values]) => h("tr", {}, h("th", { scope: "row" }, name), values.map(cell));
  const heading = (text) => h("th", { scope: "col" }, text);
  const head = h("thead", {}, h("tr", {}, headings.map(heading)));
  return h("table", { class: "abm-list" }, head, h("tbody", {}, rows.map(row)));
}

function perPolicy(run, parts) {
  return parts.map((part, index) => h("article", {}, parts.length > 1 && policyTag(run, index), part));
}

/** `leaders` has labels, users, the values that they are ranked by, and how many users have one. */
function leaderTable({ labels, users, values, count }, heading, format, nobody) {
  if (count === 0) return h("p", {}, nobody);
  const rows = labels.map((label, at) => [userLink(label, users[at]), format(values[at])]);
  const more = count > labels.length && h("p", { class: "abm-small" }, `And ${figure(count - labels.length)} more.`);
  return [listTable(["User", heading], rows), more];
}

export function paidList(run, frame) {
  const heading = frame.unanswered && frame.list === "now" ? "Offer" : run.world.paid;
  const table = ({ leaders }) => leaderTable(leaders, heading, run.world.amount, "No one.");
  return perPolicy(run, frame.panes.map(table));
}

export function creditList(run, { step, panes }) {
  const table = (leaders) => leaderTable(leaders, "Brought in", (value) => figure(value, 1), "No one.");
  const rule = `${run.world.credit} over ${run.world.unit}s 1 to ${figure(step)}.`;
  return [h("p", { class: "abm-small" }, rule), perPolicy(run, panes.map(table))];
}

export function groupList(run, frame) {
  if (frame.partway) return h("p", {}, "The totals are counted when the cascade has run its course.");
  const table = ({ totals }) => {
    const row = (name, group) => [
      [swatch(groupColour(group)), name],
      figure(totals.present[group]),
      figure(totals.adopters[group]),
      totals.present[group] ? percent(totals.adopters[group] / totals.present[group]) : "–",
      run.world.amount(totals.paid[group]),
    ];
    const present = run.world.logged ? "Observed" : "Users";
    const headings = [frame.group, present, capitalised(run.world.won), "Share", run.world.lists(frame).total];
    return listTable(headings, frame.groups.names.map(row));
  };
  return perPolicy(run, frame.panes.map(table));
}
