"""The two papers' comparisons, as sweeps whose results stand beside the published ones."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from abm.errors import AbmError, did_you_mean
from abm.policy.registry import make_policy, policy_label
from abm.reports.report import Report, check_report_folder
from abm.scenario.loading import BUILT_IN, read_toml
from abm.sweeps.batch import batch_run
from abm.sweeps.runner import SweepProgress


class Study(BaseModel):
    """One comparison of a paper.

    Attributes:
        source: Where the published figures come from, or what the paper found.
        parameters: The grid for `batch_run`.
        quick: Changes to the parameters, or to `iterations`, for the quick form. Without it, there is none.
        published: For each policy, its published figure in each setting of the grid.
    """

    model_config = ConfigDict(extra="forbid")

    title: str
    source: str
    parameters: dict[str, Any]
    iterations: int = 1
    quick: dict[str, Any] | None = None
    published: dict[str, list[str]] = {}

    def run(self, out: Path, quick: bool, progress: Callable[[SweepProgress], None] | None = None) -> Report:
        """Run whatever `out` does not hold yet, and save a report there."""
        parameters = self.parameters | ((self.quick or {}) if quick else {})
        iterations = parameters.pop("iterations", self.iterations)
        notes = [self.title, self.source]
        if quick and parameters != self.parameters:
            notes.append("This quick form is smaller than the paper's, so its figures differ.")
        check_report_folder(out, with_runs=True)
        table = batch_run(parameters, iterations, out=out / "runs", progress=progress)
        published = {policy_label(make_policy(policy)): figures for policy, figures in self.published.items()}
        report = Report(table, notes, published=published)
        report.keeps_runs = True
        report.save(out)
        return report


def studies_of(paper: str, names: list[str], quick: bool) -> dict[str, Study]:
    """Return the named studies of a paper; by default all, or all that have a quick form."""
    papers = {path.stem: path for path in sorted(BUILT_IN.glob("papers/*.toml"))}
    if paper not in papers:
        raise AbmError(f'No paper is called "{paper}". {did_you_mean(paper, papers)}')
    studies = {name: Study.model_validate(study) for name, study in read_toml(papers[paper]).items()}
    for name in names:
        if name not in studies:
            raise AbmError(f'{paper} has no study called "{name}". {did_you_mean(name, studies)}')
        if quick and studies[name].quick is None:
            raise AbmError(f'The study "{name}" has no quick form. Run it without --quick.')
    wanted = names or [name for name, study in studies.items() if not quick or study.quick is not None]
    return {name: studies[name] for name in wanted}
