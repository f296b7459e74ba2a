"""Tell from a log's header which column holds what, in any of its three layouts."""

import re
from typing import Literal, NamedTuple

from abm.errors import AbmError
from abm.fitting.reading.choices import NEVER, is_binary, is_unknown, plain
from abm.fitting.reading.steps import NUMBERED, is_time
from abm.network.tables import Column, Table
from abm.network.users import ROW_NUMBERS, USER

_WORDS = {
    "offer": "offers?|offered|vouchers?|incentives?|coupon|discount|subsidy|bonus|reward|amount|money|payment|euros?",
    "choice": "choices?|chosen?|option|mode|adopt(s|ed|er|ion)?|answer|response|outcome|status|took|uptake|used"
    "|bought|purchased?|converted|y",
    "step": "step|week|wk|period|month|day|date|time|timestamp|year|wave|round|quarter|when|t",
    "user": "who|subject|household|client|patient|student|farmer|doctor|commuter|email|uid|pid",
}
"""In order of precedence: "offer date" is no step, and "weekly choice" is a choice."""

_GROUP = re.compile(r"team|department|dept|division|office|site|branch|village|school|region")
"""Not "group", which often names the arm of a trial, and would then take the credit for its offers."""

_ADOPTION_TIME = re.compile(
    r"toa|(time of |date of )?(first (use|\w+ed)|adoption)( \w+)?|adopt\w* (on|at|in|since)|since"
    rf"|adopt\w* ({_WORDS['step']})|({_WORDS['step']}) (of )?adopt\w*"
)


class Layout(NamedTuple):
    """Places of columns. In a wide log, `choices` and `offers` hold one for each step's name; otherwise one or none."""

    kind: Literal["long", "wide", "dates of adoption"]
    user: int
    step: int | None
    choices: dict[str, int]
    offers: dict[str, int]
    group: int | None = None

    def roles(self) -> dict[str, list[int]]:
        return {
            "user": [self.user],
            "step": [] if self.step is None else [self.step],
            "choice": [*self.choices.values()],
            "offer": [*self.offers.values()],
            "group": [] if self.group is None else [self.group],
        }


def heads_log(cells: list[str]) -> bool:
    roles = [_role(cell) for cell in cells]
    return len(set(filter(None, roles))) > 1 or ("user" in roles[:2] and len(list(filter(None, cells))) > 1)


def find_layout(table: Table, target: str | None, **named: Column | None) -> Layout:
    """Return the layout. `named` gives the columns for user, step, choice, offer and group that the caller knows."""
    places = {role: table.place(column) for role, column in named.items() if column is not None}
    if len(set(places.values())) < len(places):
        raise AbmError("One column is named for two things. Give each of user, step, choice, offer and group its own.")
    layout = _arrangement(table, target, places)
    used = {place for each in layout.roles().values() for place in each}
    groups = (at for at, name in enumerate(table.names) if at not in used and _is_group_word(name))
    return layout._replace(group=places.get("group", next(groups, None)))


def _arrangement(table: Table, target: str | None, named: dict[str, int]) -> Layout:
    """Find the user, the steps, the choices and the offers, in the columns that are not named already."""
    places = dict(named)
    free = [at for at in range(len(table.names)) if at not in places.values()]
    free = [at for at in free if not ROW_NUMBERS.fullmatch(table.names[at])] or free
    choices, offers = ({}, {}) if {"step", "choice"} & places.keys() else _by_step(table, free)
    if "step" in [_role(table.names[at]) for at in free if at not in (*choices.values(), *offers.values())]:
        choices, offers = ({}, {}) if len(choices) < 3 else (choices, offers)
    free = [at for at in free if at not in (*choices.values(), *offers.values())]
    for role in ("user",) if choices else ("user", "step", "choice", "offer"):
        found = [at for at in free if _role(table.names[at]) == role]
        if role not in places and found:
            places[role] = _one(table, role, found)
    free = [at for at in free if at not in places.values() and _role(table.names[at]) not in places]
    if "user" not in places:
        unnamed = [at for at, name in enumerate(table.names) if not name and not table.is_gap(at).all()]
        others = [at for at in free if not _role(table.names[at])]
        users = [at for at in others if not _gathers_users(table, at, others, places.get("step"))]
        places["user"] = _only(table, "user", users[:1] or unnamed[:1])
        free = [at for at in free if at != places["user"]]
    free = [at for at in free if not _holds_groups(table, at, places["user"], free)] or free
    if choices:
        if (
            strays := [places["offer"]]
            if "offer" in places
            else [at for at in free if _role(table.names[at]) == "offer"]
        ):
            raise AbmError(
                f'The log has a column of choices for each step, but one "{table.names[strays[0]]}" for all. '
                'Give each step its own, such as "offer 1".'
            )
        return Layout("wide", places["user"], None, choices, offers)

    offers = {"": places["offer"]} if "offer" in places else {}
    unexplained = [] if "step" in named else free  # a column that may hold the choices, under any name
    if "choice" not in named and (times := _adoption_times(table, places, unexplained)) is not None:
        if offers:
            raise AbmError("Dates of adoption do not say when an offer stood. Give a row for each user and step.")
        return Layout("dates of adoption", places["user"], times, {}, {})
    if "choice" not in places:
        called = [at for at in free if target and target.casefold() in _words(table.names[at]).split()]
        places["choice"] = _only(table, "choice", called or free)
    return Layout("long", places["user"], places.get("step"), {"": places["choice"]}, offers)


def _is_group_word(name: str) -> bool:
    return _GROUP.fullmatch(_words(name)) is not None


def _gathers_users(table: Table, place: int, others: list[int], step: int | None) -> bool:
    """Whether a column such as "village" gathers the users that another column names, rather than naming them."""
    if not _is_group_word(table.names[place]):
        return False
    if step is not None and table.cells[place].nunique() > 1:
        pairs = table.cells[[place, step]]
        if pairs.duplicated().mean() < 0.02 and len(pairs) > 0.6 * pairs.nunique().prod():  # once at most steps
            return False
    return bool(table.cells[others].nunique().max() > table.cells[place].nunique())


def _holds_groups(table: Table, place: int, user: int, others: list[int]) -> bool:
    """Whether a column such as "office" says where users belong, which seldom changes, rather than what they chose."""

    def changes(at: int) -> float:
        return float(table.cells.loc[~table.is_gap(at), [user, at]].drop_duplicates()[user].duplicated().mean())

    if not _is_group_word(table.names[place]):
        return False
    own = changes(place)
    if all(map(is_binary, table.text(place).unique()[:100])):
        return bool(table.is_gap(place).all()) or (own == 0 and not table.cells[user].is_unique)
    return own < 0.3 and any(own <= changes(at) for at in others if at != place)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:60]).casefold()))


def _role(name: str) -> str | None:
    words = _words(name)
    if _ADOPTION_TIME.fullmatch(words) and words != "adoption":
        return "step"
    if USER.fullmatch(name[:40].strip()):
        return "user"
    return next((role for role, pattern in _WORDS.items() if re.search(rf"\b({pattern})\b", words)), None)


def _one(table: Table, role: str, found: list[int]) -> int:
    """Choose among columns whose names suit a role: the one with the role's own name, or any if they agree."""
    exact = [at for at in found if _words(table.names[at]) in (role, f"{role} id", "id")]
    first, *others = exact or found
    if role in ("user", "step"):  # a week and its date, or an id and a name, say the same
        codes = table.labels(first)[0]
        others = [at for at in others if (table.labels(at)[0] != codes).any()]
    return _only(table, role, [first, *others])


def _only(table: Table, role: str, found: list[int]) -> int:
    if len(found) != 1:
        names = ", ".join(f'"{table.names[at]}"' for at in (found or range(len(table.names)))[:12])
        problem = f"Several columns could hold the {role}" if found else f"No column holds the {role}; there are"
        raise AbmError(f"{problem}: {names}. Name it with `{role}=`.")
    return found[0]


def _by_step(table: Table, free: list[int]) -> tuple[dict[str, int], dict[str, int]]:
    """Return the columns of choices and of offers that are named for a step, such as "week 3" and "offer 3"."""
    series: dict[str, dict[str, int]] = {}
    for at in free:
        name = table.names[at][:60]
        stem, step = ("", name) if is_time(name) else _split(name)
        if step:
            stem = "offer" if _role(stem) == "offer" else stem
            if series.setdefault(stem, {}).setdefault(step, at) != at:
                raise AbmError(f'Two columns are called "{name}". Rename or delete one.')
    offers = series.pop("offer", {})
    ranks = {stem: (not stem or _role(stem) in ("step", "choice"), len(series[stem])) for stem in series}
    best = max(ranks, key=ranks.__getitem__, default="")
    is_apt, count = ranks.get(best, (False, 0))
    # One numbered column beside a column of choices is just another column, and so are two of an unknown kind.
    least = 3 if not is_apt else 2 if "choice" in map(_role, table.names) and _role(best) != "choice" else 1
    return (series[best], offers) if count >= least else ({}, {})


def _split(name: str) -> tuple[str, str]:
    """Split "offer 2024-01-08" or "w3_choice" into its words and its step."""
    if (dated := re.fullmatch(r"(\D+?)[\W_]*(\d.{5,})", name)) and is_time(dated[2]):
        return _words(dated[1]), dated[2]
    numbered = NUMBERED.fullmatch(re.sub(r"(?<=\w)-", " ", name))
    return (_words(f"{numbered[1]} {numbered[3]}"), str(int(numbered[2]))) if numbered else (name, "")


def _adoption_times(table: Table, places: dict[str, int], free: list[int]) -> int | None:
    """Return the column that says when each user adopted, if the log has one in place of choices."""
    if "step" in places:
        is_named, is_alone = _ADOPTION_TIME.fullmatch(_words(table.names[places["step"]])), "choice" not in places
        if is_named and is_alone:
            return places["step"]
        are_groups = all(_is_group_word(table.names[at]) and table.cells[places["step"]].nunique() > 1 for at in free)
        could_be = is_named or (is_alone and are_groups)
        return places["step"] if could_be and table.cells[places["user"]].is_unique else None
    # A column called "adopted" may hold yes and no, or times. Under any other name, only dates are sure.
    if (place := places.get("choice", free[0] if len(free) == 1 else None)) is None:
        return None
    texts = [text for text in table.text(place).unique()[:100] if not (is_unknown(text) or plain(text) in NEVER)]
    is_numbered = _words(table.names[place]).startswith("adopt") and all(map(NUMBERED.fullmatch, texts))
    return place if not all(map(is_binary, texts)) and (is_numbered or all(map(is_time, texts))) else None
