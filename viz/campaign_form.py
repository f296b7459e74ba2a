"""The settings of the page that plans a real campaign."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

import abm
from viz.campaign import CampaignPlan, Fitting
from viz.controls import controls_for
from viz.form import Form
from viz.playback import group_columns
from viz.readers import LOG_QUESTIONS, USERS_QUESTIONS, describe_log, describe_users, in_page_words
from viz.simulation_form import NETWORK, USERS
from viz.terms import RANDOMISED_LABEL, TARGET_LABEL, ask_group, ask_seed, ask_settings
from viz.uploads import Slot, Uploads

_PREFIX = "campaign."
_EXAMPLE = f"{_PREFIX}example"
WELCOME = (
    "Upload the log of a campaign: who chose what at each step, and what they were offered. You get whom to offer "
    "what next, and a forecast. A network and a table of people make both better. Or open the example. "
    "Your files are seen by this tab alone, and are deleted when it closes."
)

LOG = Slot(
    f"{_PREFIX}log",
    "Upload a log",
    "A row for each person and step, or a column for each step, or each person's date of adoption",
    LOG_QUESTIONS,
    abm.read_log,
    describe_log,
)
TIES = replace(NETWORK, key=f"{_PREFIX}network", read=abm.read_ties)
PEOPLE = Slot(
    f"{_PREFIX}users",
    USERS.label,
    USERS.hint,
    USERS_QUESTIONS,
    lambda path, records, **options: abm.read_users(path, records and records.labels, **options),
    describe_users,
)


class Files(NamedTuple):
    records: abm.Records | None
    network: abm.Network | None
    users: pd.DataFrame | None


@cache
def _example() -> tuple[Files, str, dict[str, Any]]:
    example = abm.example_campaign()
    records = abm.read_log(example.log)
    files = Files(records, abm.read_network(example.network), abm.read_users(example.users, records.labels))
    return files, example.target, dict(example.terms)


class CampaignForm:
    def __init__(self, uploads: Uploads) -> None:
        self.uploads = uploads
        self._fitting: Fitting | None = None

    def plan(self, form: Form) -> CampaignPlan | None:
        with form.within("section", "Files"):
            files, target, usual = self._show_example(form) if _EXAMPLE in form.entries else self._ask_files(form)
        if files.records is None:
            self._fitting, form.waiting_for = None, WELCOME
            return None
        users = _people_columns(files.records, files.network, files.users)
        with form.within("section", "Campaign"):
            target = _ask_target(form, files.records, target)
            terms = _ask_terms(form, usual)
            with form.within("fold", "More terms"):
                terms |= ask_settings(form, _PREFIX, ["budget"], usual, hinted=False)
                form.note("Money for each step, or a list in brackets with a sum for each.")
                terms |= ask_settings(form, _PREFIX, ["paid_steps", "eligible"], usual, users)
                options = _ask_fairness(form, users)
                hint = "If so, people whose offers never changed may be compared."
                randomised = form.menu(f"{_PREFIX}randomised", RANDOMISED_LABEL, ["not known", "yes"], hint=hint)
                seed = ask_seed(form, f"{_PREFIX}seed", 0)
            ask_group(form, f"{_PREFIX}group", users)
        if not target:
            form.waiting_for = f"Under “{TARGET_LABEL}”, choose what the campaign pays people to do."
            return None
        fitting = Fitting(files.records, files.network, files.users, target, seed, randomised == "yes")
        if self._fitting is None or fitting != self._fitting:  # an equal one holds the fit already
            self._fitting = fitting
        return CampaignPlan(self._fitting, {name: value for name, value in terms.items() if value is not None}, options)

    def _ask_files(self, form: Form) -> tuple[Files, str, dict[str, Any]]:
        records = self.uploads.ask_for(form, LOG)
        files = Files(records, self.uploads.ask_for(form, TIES, records), self.uploads.ask_for(form, PEOPLE, records))
        if all(file is None for file in files):
            form.button("Open the example", "example", {_EXAMPLE: "open"}, clears=[_PREFIX, f"new.{_PREFIX}"])
        return files, "", {}

    def _show_example(self, form: Form) -> tuple[Files, str, dict[str, Any]]:
        files = (example := _example())[0]
        form.note("The example is a made-up town that pays people to take the bus.")
        with form.within("fold", "How its files were understood"):
            slots: dict[str, Slot[Any]] = {"Log": LOG, "Network": TIES, "People": PEOPLE}
            for (name, slot), content in zip(slots.items(), files, strict=True):
                form.note(f"{name}: {in_page_words(' '.join(slot.describe(content)), slot.questions)}")
        form.button("Close the example", "example", clears=[_PREFIX])
        return example


def _people_columns(
    records: abm.Records, network: abm.Network | None, users: pd.DataFrame | None
) -> pd.DataFrame | None:
    """Return the columns that the fit will have: those of the table or else the network, and the log's groups."""
    if users is None and network is not None:
        users = network.users
    groups = records.groups_beside(users)
    return users if groups is None else pd.concat([users, groups], axis=1)


def _ask_target(form: Form, records: abm.Records, usual: str) -> str:
    usual = usual or ("yes" if records.options == ("yes", "no") else "")
    choices = ({} if usual else {"": "choose…"}) | {option: option for option in records.options}
    return form.menu(f"{_PREFIX}target", TARGET_LABEL, choices, usual)


def _ask_terms(form: Form, usual: dict[str, Any]) -> dict[str, Any]:
    with form.within("row"):
        terms = ask_settings(form, _PREFIX, ["total_budget", "steps"], usual, hinted=False)
    form.note("The money for the steps still to come, and how many those are: weeks, if the log is by week.")
    return usual | terms | ask_settings(form, _PREFIX, ["vouchers"], usual)


def _ask_fairness(form: Form, users: pd.DataFrame | None) -> dict[str, Any]:
    """Return the options of `bayes`."""
    groups = {name: name for name in group_columns(users)}
    if not groups or not (column := form.menu(f"{_PREFIX}fair_by", "Be fair across", {"": "no groups"} | groups)):
        return {}
    floor = controls_for(abm.policy_class("bayes"))["floor"]
    return {"fair_by": column, "floor": form.control(f"{_PREFIX}floor", "Floor", floor, floor.default)}
