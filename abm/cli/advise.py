"""`abm advise`: a real campaign's log goes in, and the next step's offers come out. `abm example` gives such a log."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import abm
from abm.cli import campaign
from abm.cli.arguments import Reading, grouped
from abm.cli.campaign import Fitting, Forecasting, Terms
from abm.cli.output import progress_bar, say


@grouped
def advise(
    log: campaign.Log,
    *,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Save a CSV of whom to offer what.")] = None,
    report: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Save the report as HTML. By default beside --out.")
    ] = None,
    policy: campaign.Policy = "bayes",
    forecasting: Forecasting,
    fitting: Fitting,
    changes: Terms,
    reading: Reading,
) -> None:
    """Fit a real campaign's log, and say whom to offer what at the next step. `--steps` counts those to come."""
    from abm.advice.page import offers_table

    report = report or (out and out.parent / f"{out.stem}.html")
    with progress_bar() as show:
        fit, terms = campaign.fit_files(
            log, fitting, changes, reading, [policy, forecasting.against], [out, report], show
        )
        with campaign.log_flags():
            advice = fit.advise(policy, **terms)
            campaign.say_all("The next step's offers", advice.attrs["notes"])
            campaign.show_cells(offers_table(advice))
            watch = campaign.watcher(show, "Forecast")
            if not fit.knows_money:
                policy, forecasting = "none", replace(forecasting, against=None)
            forecast = fit.forecast(policy, **vars(forecasting), watch=watch, **terms)
        campaign.show_forecast(forecast)
        if report:
            campaign.save_page(report, fit, advice, forecast, show)
        if out:
            campaign.save(out, abm.advice_csv(advice))
        else:
            say("Give --out FILE.csv to save each user's offer.")


def example(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where to put the files.")] = Path(),
) -> None:
    """Copy an example campaign to a folder: the log, ties and people of a simulated town."""
    copied = abm.example_campaign(folder)
    files = shlex.join(map(str, [copied.log, "--network", copied.network, "--users", copied.users]))
    say(f"Saved {copied.log}, {copied.network}, {copied.users} and {copied.scenario}. Now try:\n")
    say(f"abm advise {files} --target bus --total-budget 18000 --steps 18 --vouchers 5,10,20 --out monday.csv")
