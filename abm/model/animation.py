"""Animate a run on its network, for slides."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.animation import FFMpegWriter, PillowWriter
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from abm.errors import AbmError
from abm.files import atomic_path, check_outputs
from abm.layout import layout_of
from abm.log import TARGET, Snapshot
from abm.model.plotting import plain
from abm.scenario.scenario import Scenario

MOST_FRAMES = 200
ADOPTER, OTHER, PAID = "#0072b2", "#d0d0d0", "#e69f00"
RIVALS = ("#d55e00", "#009e73", "#cc79a7")


def animate(
    scenario: Scenario, snapshots: tuple[Snapshot, ...], steps: pd.DataFrame, title: str, path: Path, fps: float
) -> None:
    writer = _writer(path, fps)
    check_outputs([path], [])
    layout = layout_of(scenario.network.topology)
    points = np.column_stack([layout.points.real, layout.points.imag])
    colours = dict(zip(scenario.rival_scenarios, RIVALS, strict=False)) | {TARGET: ADOPTER}
    # The last is for UNKNOWN, which is -1.
    palette = to_rgba_array([*(colours.get(option, OTHER) for option in range(scenario.n_options)), "none"])

    figure = Figure((9.6, 5.4), layout="constrained")
    network, chart = figure.subplots(1, 2, width_ratios=[3, 2])
    network.add_collection(LineCollection(list(points[layout.ties]), colors="0.85", linewidths=0.5, zorder=0))
    size = float(np.clip(15_000 / len(points), 1, 160))
    dots = network.scatter(*points.T, s=size, linewidths=size**0.5 / 4)
    network.set(aspect="equal")
    network.set_axis_off()
    keys = [Line2D([], [], marker="o", linestyle="", color=colours[option]) for option in sorted(colours)]
    keys.append(Line2D([], [], marker="o", linestyle="", color="white", markeredgecolor=PAID, markeredgewidth=2))
    names = [plain(scenario.option_names[option]) for option in sorted(colours)]
    figure.legend(keys, [*names, "paid"], loc="outside lower left", ncols=len(keys), frameon=False)
    (line,) = chart.plot(steps["step"], steps["adopters"], color=ADOPTER)
    chart.set(xlabel=scenario.kind.step_name.capitalize(), ylabel="Adopters", ylim=(0, scenario.network.n_users))
    chart.xaxis.set_major_locator(MaxNLocator(integer=True))
    chart.spines[["top", "right"]].set_visible(False)
    heading = figure.suptitle(plain(title))
    figure.draw_without_rendering()
    figure.set_layout_engine("none")

    frames = np.unique(np.linspace(0, len(snapshots) - 1, MOST_FRAMES).round().astype(int))
    with atomic_path(path) as draft:
        video = draft.with_name(draft.name + path.suffix)  # the writers go by the ending
        try:
            with writer.saving(figure, video, dpi=100):
                for frame in frames:
                    step, choices, offers, _ = snapshots[frame]
                    choices, offers = choices[layout.users], offers[layout.users]
                    dots.set_facecolor(palette[choices].tolist())
                    dots.set_edgecolor(np.where((choices == TARGET) & (offers > 0), PAID, "none").tolist())
                    line.set_data(steps["step"][: frame + 1], steps["adopters"][: frame + 1])
                    heading.set_text(f"{plain(title)}, {scenario.kind.step_name} {step}")
                    writer.grab_frame()
            video.replace(draft)
        finally:
            video.unlink(missing_ok=True)


def _writer(path: Path, fps: float) -> PillowWriter | FFMpegWriter:
    if not 1 <= fps <= 50:
        raise AbmError(f"fps is {fps}, but it should be from 1 to 50.")
    if path.suffix.lower() == ".gif":
        return PillowWriter(round(fps))
    if path.suffix.lower() != ".mp4":
        raise AbmError(f"An animation's name should end in .gif or .mp4, unlike {path}.")
    if not FFMpegWriter.isAvailable():
        raise AbmError("An MP4 needs the program ffmpeg. Install it, or save a .gif.")
    return FFMpegWriter(round(fps))
