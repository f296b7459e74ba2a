"""Advice as files: the list of offers, and a report of one page."""

from io import BytesIO

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from abm.advice.findings import money
from abm.advice.fit import Fit
from abm.advice.forecast import Forecast
from abm.reports import page
from abm.reports.text import csv_text

REACH = "Reach is the adopter-steps that one adoption should bring, through habit and through influence."

BACKTEST_TITLES = {
    "log_loss": "log loss",
    "constant_rate": "a constant rate's",
    "last_choice": "the last choice's",
    "plain_logit": "a plain logit's",
}


def advice_csv(advice: pd.DataFrame) -> str:
    """Return advice as CSV, with the largest offers first. Names that a spreadsheet would run stay text.

    If a name is not ASCII, the text starts with a byte-order mark, without which Excel would garble it.
    """
    rounded = advice.round(dict.fromkeys(["chance", "chance_unpaid", "reach"], 3))
    text = csv_text(rounded.sort_values("offer", ascending=False, kind="stable").reset_index())
    return text if text.isascii() else f"\ufeff{text}"


def offers_table(advice: pd.DataFrame) -> pd.DataFrame:
    """Return a row of text for each amount that is offered, or for each of a few bands of amounts."""
    offered = advice[advice["offer"] > 0]
    bands = offered["offer"] if offered["offer"].nunique() <= 8 else pd.qcut(offered["offer"], 5, duplicates="drop")
    rows = [
        [
            " to ".join(map(money, group["offer"].agg(["min", "max"]).unique())),
            f"{len(group):,}",
            *(f"{chance:.0%}".replace("nan%", "not known") for chance in group[["chance_unpaid", "chance"]].mean()),
            f"{group['reach'].mean():.1f}",
        ]
        for _, group in offered.groupby(bands, observed=True)
    ]
    return pd.DataFrame(rows, columns=["offer", "users", "chance without it", "chance with it", "reach"])


def groups_table(groups: pd.DataFrame) -> pd.DataFrame:
    """Return `Forecast.groups` as text, with each group's share of the users and of the money."""
    cells = groups.map("{:z,.0f}".format)
    for name in groups.filter(regex="users|spent"):
        cells[name] += (groups[name] / (groups[name].sum() or 1)).map(" ({:.0%})".format)
    cells.index = pd.Index(["(blank)" if pd.isna(name) else str(name) for name in groups.index], name=groups.index.name)
    return cells.rename(columns=lambda name: name.replace("_", ": ")).reset_index(allow_duplicates=True)


def _backtest_table(backtest: pd.DataFrame) -> pd.DataFrame:
    forms = {"step": "{}", "users": "{:,}", "adopters": "{:,}", "foretold": "{:,.0f}"}
    texts = {name: backtest[name].map(forms.get(name, "{:.3f}").format) for name in backtest}
    return pd.DataFrame(texts).rename(columns=BACKTEST_TITLES)


def advice_page(fit: Fit, advice: pd.DataFrame | None, forecast: Forecast, backtest: pd.DataFrame | None = None) -> str:
    """Return the report as HTML that needs no other file. It holds no row about any one user."""
    backtest = fit.backtest() if backtest is None else backtest
    parts = [page.tag("h2", "What the log shows"), *_paragraphs(fit.findings)]
    if advice is not None:
        parts += [page.tag("h2", "The next step's offers"), *_paragraphs(advice.attrs["notes"])]
        parts += [page.table(offers_table(advice)), page.tag("p", REACH)] if advice["offer"].any() else []
    parts += [page.tag("h2", "Forecast"), *_paragraphs(list(forecast.notes))]
    parts.append(page.image(_chart(fit, forecast), " ".join(forecast.notes[:2])))
    parts.append(page.tag("p", "An adopter-step is one user adopting for one step. The bands hold 90% of the runs."))
    if forecast.groups is not None:
        parts.append(page.table(groups_table(forecast.groups)))
    parts.append(page.tag("h2", "How well the last steps were foretold"))
    if len(backtest):
        about = "Each step was foretold from the steps before it. A lower log loss is better."
        parts += [page.tag("p", about), page.table(_backtest_table(backtest))]
    else:
        parts.append(page.tag("p", "The log is too short to tell."))
    read = _paragraphs([f"{name.capitalize()}: {'; '.join(lines)}" for name, lines in fit.understood.items()])
    parts.append(f"<details>{page.tag('summary', 'How the files were read')}{''.join(read)}</details>")
    return page.page(f'Campaign for "{fit.options[0]}"', parts)


def _paragraphs(lines: list[str]) -> list[str]:
    return [page.tag("p", line) for line in lines]


def _chart(fit: Fit, forecast: Forecast) -> bytes:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    axes, past = figure.subplots(), fit.adopters
    axes.plot(range(1 - len(past), 1), past.to_numpy(), ".-", color="#222222", label="the log, with gaps filled in")
    courses = [("doing nothing", forecast.unpaid, "#777777"), ("following the advice", forecast.steps, "#0072B2")]
    for label, course, colour in courses[: 1 + bool(forecast.steps["spent"].any())]:
        axes.plot(course["step"], course["adopters"], ".-", color=colour, label=label)
        axes.fill_between(
            course["step"], course["adopters_low"], course["adopters_high"], color=colour, alpha=0.15, lw=0
        )
    axes.set(xlabel="steps from now", ylabel="adopters", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, ncols=3, loc="outside upper left")
    drawing = BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    return drawing.getvalue()
