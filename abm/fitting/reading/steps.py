"""Turn the times in a log, be they numbers, names such as "week 3", or dates, into steps counted from 0."""

import calendar
import re
from collections.abc import Callable
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from abm.arrays import IntArray
from abm.errors import AbmError

Period = Literal["day", "week", "month", "quarter", "year"]
PERIODS: dict[Period, str] = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}

MOST_STEPS = 400
MOST_TIMES = 50_000
LONGEST_HOLE = 8
"""A longer run of steps with no row is a jump in the numbering, as from 202452 to 202501."""

USUAL_STEPS = 40
"""Dates of adoption are gathered into the shortest period that gives no more steps than this."""

NUMBERED = re.compile(r"(\D*?)\s*(-?\d{1,15})(?:[.,]0+)?(\D*)")
_MONTHS = {name.lower(): at % 13 for at, name in enumerate([*calendar.month_name, *calendar.month_abbr]) if name}
_TIME_OF_DAY = re.compile(r"[T ,]+\d{1,2}:\d\d.*")
_YEAR = r"(?P<year>(?:1[7-9]|2[01])\d\d)"
_SHORT_YEAR = r"(?P<year>(?:19|20)?\d\d)"
_DATES = (
    rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_YEAR}[-/](?P<month>\d\d?)",
    rf"{_YEAR}\W?W(?P<week>\d\d?)",
    rf"{_YEAR}\W?Q(?P<quarter>\d)",
    rf"(?P<month>\d\d?)[./]{_YEAR}",
    rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_SHORT_YEAR}",
    rf"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]{_SHORT_YEAR}",
)


class Steps(NamedTuple):
    """The step of each time that was given, each step's label, and how the times were understood."""

    codes: IntArray
    labels: pd.Index
    about: str


def is_time(text: str) -> bool:
    """Whether a column's name is a date or a month."""
    day = _TIME_OF_DAY.sub("", text[:60])
    return day.lower() in _MONTHS or bool(_date(day, True) or _date(day, False))


def read_steps(
    texts: pd.Index,
    where: Callable[[int], str],
    dayfirst: bool | None,
    period: Period | None,
    collide: Callable[[IntArray], bool] | None,
) -> Steps:
    """Read distinct times.

    Args:
        where: Says where each is first found.
        collide: Whether some user would have two different times in one step, were these the times' steps. None
            for dates of adoption, where every step in between counts, though nobody adopted in it.
    """
    if period is not None and period not in PERIODS:
        raise AbmError(f"period is {period!r}, but it should be one of {', '.join(PERIODS)}.")
    readings = [_dates(texts, first) for first in ((True, False) if dayfirst is None else (dayfirst,))]
    dates = [reading for reading in readings if not reading.hasnans]
    if not dates:
        numbers = _numbers(texts)
        if np.isnan(numbers).any():
            unread = min([np.isnan(numbers), *(reading.isna() for reading in readings)], key=np.sum).argmax()
            raise AbmError(
                f'{where(int(unread))}: the step is "{texts[unread][:50]}", '
                "which is not a number or a date like the others."
            )
        if period:
            raise AbmError("The log's steps are not dates, so `period=` does not apply.")
        codes, values = _counted(numbers.astype(np.int64), collide is None)
        return Steps(codes, pd.Index(values), "numbers")
    first, *others = [_gathered(reading, period, collide) for reading in dates]
    if others and not np.array_equal(first.codes, others[0].codes):
        doubtful = int((dates[0] != dates[1]).argmax())
        raise AbmError(
            f'{where(doubtful)}: the date "{texts[doubtful]}" may start with its day or with its month. '
            "Say which with `dayfirst=True` or `dayfirst=False`."
        )
    if others and not dates[0].equals(dates[1]):  # the steps are the same either way, but their dates are not known
        return Steps(first.codes, pd.RangeIndex(1, len(first.labels) + 1), "dates, numbered in their order")
    return first


def _numbers(texts: pd.Index) -> np.ndarray:
    """Read "3", "week 3" or "March". Words must be those of most of the others."""
    if all(text.lower() in _MONTHS for text in texts):
        months = np.array([_MONTHS[text.lower()] for text in texts])
        seen = np.unique(months)
        start = seen[np.diff(seen, prepend=seen[-1] - 12).argmax()]  # November, December, January
        return np.where(months < start, months + 12.0, months)
    found = [
        NUMBERED.fullmatch(re.sub(r"(?<=\w)-|(?<=\d)[, '’](?=\d{3}\b)|(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
        for text in texts
    ]
    words = pd.Series([(match[1] + match[3]).strip() if match else None for match in found])
    usual = words.mode().iloc[0] if words.notna().any() else ""
    return np.array(
        [float(match[2]) if match and word == usual else np.nan for match, word in zip(found, words, strict=True)]
    )


def _dates(texts: pd.Index, dayfirst: bool) -> pd.DatetimeIndex:
    """Return the day of each text, as its own clock had it, or NaT."""
    codes, days = pd.factorize(pd.Index([_TIME_OF_DAY.sub("", text[:60]) for text in texts], dtype=object))
    if len(days) > MOST_TIMES:
        raise AbmError(f"The log has {len(days):,} different steps or days, but the limit is {MOST_TIMES:,}.")
    return pd.DatetimeIndex([_date(day, dayfirst) for day in days])[codes]


def _date(text: str, dayfirst: bool) -> date | None:
    found = next(filter(None, (re.fullmatch(pattern, text, re.IGNORECASE) for pattern in _DATES)), None)
    try:
        if found:
            parts = {name: int(value) for name, value in found.groupdict().items()}
            year = parts["year"] + 2000 * (parts["year"] < 100)
            if "week" in parts:
                return date.fromisocalendar(year, parts["week"], 1)
            if "first" in parts:
                parts["day"], parts["month"] = (parts["first"], parts["second"])[:: 1 if dayfirst else -1]
            return date(year, parts.get("month", 3 * parts.get("quarter", 1) - 2), parts.get("day", 1))
        if _MONTHS.keys() & re.findall("[a-z]+", text.lower()) and re.search(r"\d{4}|\d\D+\d\d", text):
            day: date = pd.Timestamp(text).date()
            return day
    except ValueError:
        pass
    return None


def _gathered(dates: pd.DatetimeIndex, period: Period | None, collide: Callable[[IntArray], bool] | None) -> Steps:
    ordinals = {name: dates.to_period(code).asi8 for name, code in PERIODS.items()}
    period = period or _period(dates, ordinals, collide)
    if period == "day" and collide is not None:  # days without rows are weekends and holidays
        values, codes = np.unique(ordinals[period], return_inverse=True)
        _check_count(len(values))
    else:
        codes, values = _counted(ordinals[period], collide is None)
    starts = pd.Series(pd.PeriodIndex.from_ordinals(values, freq=PERIODS[period]).start_time)
    starts.update(pd.Series(dates).groupby(codes).min())
    return Steps(codes, pd.Index(starts.dt.strftime("%Y-%m-%d")), f"dates, by {period}")


def _period(
    dates: pd.DatetimeIndex, ordinals: dict[Period, IntArray], collide: Callable[[IntArray], bool] | None
) -> Period:
    """Return the period whose rhythm the dates keep, or else one that suits the log."""
    if dates.day.nunique() == 1 or dates.is_month_end.all():
        return "month"
    if dates.day_of_week.nunique() == 1:
        return "week"
    if collide is None:
        return next((name for name in PERIODS if np.ptp(ordinals[name]) < USUAL_STEPS), "year")
    return "day" if collide(ordinals["week"]) else "week" if collide(ordinals["month"]) else "month"


def _counted(numbers: IntArray, every: bool) -> tuple[IntArray, IntArray]:
    """Return each number's step, and each step's number. A step that no row has is still a step."""
    seen = np.unique(numbers)
    stride = 1 if every and np.ptp(seen) < MOST_STEPS and len(seen) < 5 else max(int(np.gcd.reduce(np.diff(seen))), 1)
    if not every and np.diff(seen).max(initial=0) > stride * (LONGEST_HOLE + 1):
        _check_count(len(seen))
        return np.searchsorted(seen, numbers), seen
    _check_count(int(np.ptp(seen)) // stride + 1)
    return (numbers - seen[0]) // stride, np.arange(seen[0], seen[-1] + 1, stride)


def _check_count(n_steps: int) -> None:
    if n_steps > MOST_STEPS:
        raise AbmError(
            f"The log has {n_steps:,} steps, but the limit is {MOST_STEPS}. Check for a stray step, keep the latest "
            "ones, or gather dates with `period=`."
        )
