"""Tell which columns of a table hold an edge's source, target, weight and direction."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abm.errors import AbmError
from abm.network.edge_list import ignores_weights
from abm.network.tables import Column, Table
from abm.network.users import ROW_NUMBERS, USER

NAME_THE_ENDS = "Name the users' columns with `source=` and `target=`."

_FILLER = re.compile(r"[\W_]|node|vertex|user|person|account|actor|edge|name|label|id")
_SOURCE = "source|src|from|sender|influencer|origin|ego|von|quelle|origen"
_TARGET = (
    "target|tgt|trg|dst|dest|destination|to|receiver|recipient|influenced|influencee|alter|nach|ziel|cible|destino"
)
_ENDS = [("source|src", "target|tgt|trg|dst"), (_SOURCE, _TARGET), ("1", "2"), ("a", "b"), ("u", "v"), ("i", "j")]
_WEIGHTS = ["weights?", "probability|prob", "(tie)?strength|influence", "count|value|w|p", "weight.+|.+weight"]
_NOMINEE = re.compile(r"(?i)friend|nomin|contact|alter|peer|advi[cs]|colleague|neighbo|named|choice")


class Columns(NamedTuple):
    """Places in a row, from 0.

    Attributes:
        sources: One column, or those in which a survey's respondent names others.
        kind: Gephi's column of "Directed" and "Undirected".
        rivals: The columns passed over, where only their position chose the source and the target.
    """

    sources: list[int]
    target: int
    weight: int | None
    kind: int | None
    rivals: list[int]

    @property
    def is_survey(self) -> bool:
        return len(self.sources) > 1


def names_the_ends(names: Sequence[str]) -> bool:
    """Whether a row has words such as "Source" and "Target", which are hardly users' labels."""
    return _find([_SOURCE], names) is not None and _find([_TARGET], names) is not None


def find_columns(
    table: Table, used: list[int], source: Column | None, target: Column | None, weight: Column | None
) -> Columns:
    """Choose among the `used` places: as the caller says, else by name, else by position."""
    asked = (source, target, None if ignores_weights(weight) else weight)
    source_at, target_at, weight_at = places = [None if name is None else table.place(name) for name in asked]
    given = [place for place in places if place is not None]
    if len(set(given)) < len(given):
        raise AbmError("The source, the target and the weight need a column each.")
    titles = ["" if name.isdigit() else name for name in table.names]
    if not given and not names_the_ends(titles) and (survey := _find_survey(table)):
        return survey

    free = ["" if place in given else title for place, title in enumerate(titles)]
    weight_at = _find(_WEIGHTS, free) if weight is None else weight_at
    kind_at = _find(["type", "kind"], free)
    spare = [place for place in used if place not in (*given, weight_at, kind_at)]
    n_wanted = [source, target].count(None)
    pairs = [[_find([first], titles), _find([second], titles)] for first, second in _ENDS]
    known = next((pair for pair in pairs if None not in pair), [])
    if known and weight_at not in known and {source_at, target_at} <= {None, *known}:
        spare = [place for place in known if place is not None and place not in given]
    else:
        named = [place for place in spare if titles[place].lower() != "id" and not ROW_NUMBERS.fullmatch(titles[place])]
        spare = named if named and len(named) >= n_wanted else spare
        pair = [titles[place] for place in spare[:2]]  # one name is enough to tell, as in "user, influencer"
        is_turned = _find([f"{_TARGET}|end|(target|dst).+"], pair) == 0
        if n_wanted == 2 and (is_turned or _find([f"{_SOURCE}|start|(source|src).+"], pair) == 1):
            spare[:2] = spare[:2][::-1]
    if len(spare) < n_wanted:
        raise AbmError("An edge needs two columns, but only one was found. Is `separator=` needed to part them?")
    source_at = spare.pop(0) if source_at is None else source_at
    target_at = spare.pop(0) if target_at is None else target_at
    if weight is None and not any(titles) and spare:
        weight_at = spare[0]
    folded = [title.casefold() for title in free]
    for place in (source_at, target_at, weight_at):
        if place is not None and folded[place] and folded.count(folded[place]) > 1:
            raise AbmError(f'Two columns are called "{folded[place]}". Rename one, or choose the columns by number.')
    return Columns([source_at], target_at, weight_at, kind_at, spare if n_wanted else [])


def _find_survey(table: Table) -> Columns | None:
    """Recognise a row per respondent, with the people whom they name under "friend1", "friend2" and so on."""
    stems = [re.sub(r"\d{1,3}$", "#", name.lower()) for name in table.names]
    families = [
        [at for at, each in enumerate(stems) if each == stem] for stem in dict.fromkeys(stems) if stem[1:].endswith("#")
    ]
    key = next((at for at, name in enumerate(table.names) if USER.fullmatch(name[:40])), 0)
    for family in families:
        if key in family or len(family) < 2 or not np.isin(*table.labels(key, family[0])[0]).any():
            continue
        if _NOMINEE.search(stems[family[0]]) or (len(family) > 2 and not _FILLER.sub("", stems[family[0]])):
            return Columns(family, key, None, None, [])
        if _FILLER.sub("", stems[family[0]]) and table.names[key].lower() == "id":  # of an edge, or of a respondent?
            raise AbmError(f'If this is a survey, call its columns "friend1", "friend2" and so on. {NAME_THE_ENDS}')
    return None


def _find(patterns: list[str], names: Sequence[str]) -> int | None:
    """Return the place of the shortest name that fits the first pattern in use: "Source" before "Source label"."""
    bare = [_FILLER.sub("", name.lower()) for name in names]
    fits = (
        (rank, len(names[at]), at)
        for rank, each in enumerate(patterns)
        for at, name in enumerate(bare)
        if re.fullmatch(each, name)
    )
    return min(fits, default=(0, 0, None))[2]
