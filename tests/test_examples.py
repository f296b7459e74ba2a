"""What is under examples/ works as the manual says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

import abm

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_example_plugin_keeps_the_contract_and_beats_an_equal_split():
    haggler = f"{EXAMPLES}/plugin/abm_haggler.py:Haggler"
    abm.testing.check_policy(haggler)
    table = abm.batch_run({"scenario": "karate", "policy": [haggler, "uniform"]}, iterations=10, workers=0)
    means = table.groupby("policy")["adopters"].mean()
    assert means["Haggler"] > means["uniform"]


def test_the_example_sweep_runs_and_can_be_reported(command, tmp_path):
    done = command("sweep", EXAMPLES / "sweep.toml", "--out", "results", "--workers", 0)
    assert "150 new, 0 reused, 0 failed. Next: abm report results" in done.stdout
    assert "Haggler:concession=0.02" in set(abm.report(tmp_path / "results").summary["policy"])


def test_the_installed_plugin_has_a_name_and_options_and_an_upgrade_makes_its_runs_stale(
    command, tmp_path, monkeypatch
):
    pytest.importorskip("hatchling")
    source, site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "plugin"), tmp_path / "site-packages"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, source], check=True)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=":")
    (tmp_path / "grid.toml").write_text('[parameters]\nscenario = "karate"\npolicy = ["none", "haggler:opening=0.1"]')
    assert "2 new" in command("sweep", "grid.toml", "--workers", 1).stdout
    table = abm.load_results(tmp_path / "grid-results").query("policy == 'haggler:opening=0.1'")
    assert table["spent"].tolist() == abm.run("karate", f"{source}/abm_haggler.py:opening=0.1").steps["spent"].tolist()

    installed = site / "abm_haggler.py"
    installed.write_text(installed.read_text().replace("1 + observation", "20 + observation"))
    with pytest.warns(UserWarning, match="abm_haggler.py changed"):
        abm.load_results(tmp_path / "grid-results")
    assert "1 new, 1 reused" in command("sweep", "grid.toml", "--workers", 0).stdout


def test_the_stable_baselines_example_ends_in_a_comparison(tmp_path):
    pytest.importorskip("stable_baselines3")
    done = subprocess.run(
        [sys.executable, EXAMPLES / "stable_baselines.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "ppo" in done.stdout


def test_the_notebook_runs_from_a_graph_to_an_animation(tmp_path):
    notebook = nbformat.read(EXAMPLES / "complex_contagion.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [kind for cell in notebook.cells for output in cell.get("outputs", ()) for kind in output.get("data", ())]
    assert "text/html" in shown
    assert [kind for kind in shown if "image" in kind] == ["image/png", "image/png", "image/gif"]
    with Image.open(tmp_path / "school.gif") as film:
        assert film.n_frames == 21


PRESS_BUTTONS = """
import ipyvuetify, reacton, solara
from mesa_solaraviz import page

widgets, shown = reacton.render(solara.AppLayout(children=[page]), handle_error=False)
for button in "Step", "Step", "Reset":
    shown.find(ipyvuetify.Btn, children=[button]).widget.click()
    print(widgets)
"""


def test_mesas_own_page_steps_and_resets_the_model(tmp_path):
    if not (older := Path(sys.prefix, "vue2")).is_dir():
        pytest.skip("Mesa's page needs the packages that `make test` puts in the environment's folder vue2")
    path = os.pathsep.join([str(older), str(EXAMPLES), os.environ.get("PYTHONPATH", "")])
    command, env = [sys.executable, "-B", "-c", PRESS_BUTTONS], os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert re.findall(r"(?:Step|Time): (\d)", done.stdout) == ["1", "2", "0"], done.stderr
