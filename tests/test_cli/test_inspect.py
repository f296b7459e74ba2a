import inspect
import re

import abm
from abm.cli.arguments import as_flag


def lines(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_inspect_shows_how_a_file_was_understood(command, tmp_path):
    (tmp_path / "ties.csv").write_text("From;To;Count\n[b]a;b;3\nc;b;1\nb;c;0,5\nd;d;1\n")
    shown = lines(command("inspect", "ties.csv"))
    for line in [
        "Format edge list, text with semicolons",
        "Columns source = From, target = To, weight = Count",
        "Direction directed, by default",
        "Users 4, of whom 1 isolated",
        "Labels '[b]a', 'b', 'c', 'd'",
        "Edges 3 directed, of which 2 have their reverse",
        "In-degree 0 0.5 0.75 2",
        "Weight 0.5 1 1.5 3",
        "Dropped 1 self-loop; --self-loops keeps them.",
        "Scaled the in-weights of 1 of the users to sum to 1, to suit the choice world.",
    ]:
        assert line in shown
    assert shown[-1].startswith("The cascade world would refuse this network. ties.csv, line 2")


def test_inspect_takes_the_options_for_reading(command, tmp_path):
    (tmp_path / "ties.txt").write_text("a b friend\n")
    refused = command("inspect", "ties.txt", status=1)
    assert "ties.txt, line 1" in refused.stderr
    assert "use --weight-column none." in refused.stderr
    assert "Traceback" not in refused.stderr
    shown = lines(command("inspect", "ties.txt", "--undirected", "--weight-column", "none"))
    assert {"Direction undirected, as asked", "Weights none, so a scenario sets them", "Nothing was changed."} <= {
        *shown
    }


def test_every_option_that_a_message_can_name_is_worded_as_a_flag_of_the_command(command):
    flags = re.findall(r"--[\w-]+", command("inspect", "--help").stdout)
    options = [(name, None) for name in inspect.signature(abm.read_network).parameters if name != "path"]
    assert {as_flag(*option) for option in [*options, ("header", False), ("directed", False)]} == {*flags} - {"--help"}
    text = 'Use `header=False`, `repeats="sum"` or `user=`.'
    assert abm.reworded(text, as_flag) == "Use --no-header, --repeats sum or `user=`."
