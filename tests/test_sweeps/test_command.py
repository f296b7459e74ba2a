import pytest

import abm
from abm.cli.sweep import sweep as sweep_command


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("iterations = 3", r"no \[parameters\] table"),
        ("iteration = 3\n[parameters]", 'Did you mean "iterations"'),
        ("format = 2\n[parameters]", "format is 2"),
        ("[parameters", "sweep.toml"),
    ],
)
def test_a_mistake_in_the_file_is_explained(tmp_path, text, message):
    (tmp_path / "sweep.toml").write_text(text)
    with pytest.raises(abm.AbmError, match=message):
        sweep_command(tmp_path / "sweep.toml")


def test_paths_are_relative_to_the_file_and_a_failure_fails_the_command(command, tmp_path):
    (study := tmp_path / "study").mkdir()
    (study / "edges.csv").write_text("source,target\na,b\nb,c\n")
    (study / "policies.py").write_text(
        "import abm\n"
        "class Mine(abm.Policy):\n"
        "    def __init__(self, among: int = 1): self.among = among\n"
        "    def quote(self, user, remaining): return remaining / self.among\n"
        "class Loyal(abm.UserAgent):\n"
        "    def choose(self, offer): return 0\n"
    )
    (study / "grid.toml").write_text(
        'iterations = 9\nagent_class = "policies.py:Loyal"\n[parameters]\nscenario = "edges.csv"\nsteps = 2\n'
        'policy = ["uniform", "policies.py:Mine"]\namong = [2, 0]\n'
    )
    done = command("sweep", "study/grid.toml", "--iterations", 2, "--seed", 4, "--workers", 1, status=1)
    assert "4 new, 0 reused, 2 failed" in done.stderr
    assert "remaining / self.among" in done.stderr
    with pytest.warns(UserWarning, match="2 of the runs failed"):
        table = abm.load_results(study / "grid-results")
    assert set(table.query("step > 0")["adopters"]) == {3}
    assert table["seed"][0] == 4


def test_the_command_can_ask_for_new_people_where_the_file_does_not(command, tmp_path):
    (tmp_path / "grid.toml").write_text('[parameters]\nscenario = "karate"\npolicy = "none"\nsteps = 3')
    command("sweep", "grid.toml", "--redraw", "--workers", 0)
    expected = abm.run(abm.load_scenario("karate", steps=3).redrawn(), "none").steps
    assert abm.load_results(tmp_path / "grid-results")["reward"].equals(expected["reward"])
