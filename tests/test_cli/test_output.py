"""How tables look in a terminal."""

from abm.cli.output import show_table


def test_a_narrow_terminal_shows_each_figure_whole_beside_its_name(monkeypatch, capsys):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "60"}.items():
        monkeypatch.setenv(name, value)
    figures = [f"{number}00.0 ± 1.5" for number in range(1, 9)]
    show_table(["policy", *["mean adopters"] * 8], [["gac (trained our way)", *figures]])
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("gac (trained our way)")]
    assert max(map(len, lines)) <= 60
    assert all(any(figure in line for line in lines) for figure in figures)
