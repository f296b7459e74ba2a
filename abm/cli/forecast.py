"""`abm forecast`: where a real campaign is heading."""

from pathlib import Path
from typing import Annotated

import typer

from abm.cli import campaign
from abm.cli.arguments import Reading, grouped
from abm.cli.campaign import Fitting, Forecasting, Terms
from abm.cli.output import progress_bar, save_csv, say


@grouped
def forecast(
    log: campaign.Log,
    *,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Save a CSV with a row per step.")] = None,
    report: Annotated[Path | None, typer.Option(dir_okay=False, help="Save a report as HTML.")] = None,
    policy: campaign.Policy = "bayes",
    forecasting: Forecasting,
    fitting: Fitting,
    changes: Terms,
    reading: Reading,
) -> None:
    """Fit a real campaign's log, and forecast a policy beside doing nothing. With no budget, nobody is paid."""
    with progress_bar() as show:
        fit, terms = campaign.fit_files(
            log, fitting, changes, reading, [policy, forecasting.against], [out, report], show
        )
        with campaign.log_flags():
            found = fit.forecast(policy, **vars(forecasting), watch=campaign.watcher(show, "Forecast"), **terms)
        table = found.steps.join(
            found.unpaid.filter(like="adopters").rename(columns=lambda name: name.replace("adopters", "unpaid"))
        )
        campaign.show_forecast(found)
        campaign.show_cells(table.map("{:,.0f}".format))
        say()
        if report:
            campaign.save_page(report, fit, None, found, show)
        if out:
            save_csv(table.round(2), out)
