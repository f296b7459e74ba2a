"""What the page may and may not ask of the server."""

import enum
import gzip
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field

import abm
from viz import upload_button
from viz.controls import controls_for
from viz.form import Form
from viz.launch import Launch
from viz.menu import Menu
from viz.server import is_own_page
from viz.upload_button import UploadButton
from viz.uploads import QUESTIONS, Upload


@pytest.fixture(scope="module")
def form():
    return Form.opening(Menu(Launch(abm.load_scenario("karate"), ("high-degree",))))


class Pace(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


class Everything(abm.Policy):
    def __init__(
        self,
        share: Annotated[float, Field(ge=0, le=1, description="A share.")] = 0.5,
        count: int | None = None,
        eager: bool = True,
        mode: Literal["a", "b"] | None = "a",
        pace: Pace = Pace.SLOW,
        prior: Literal["learned"] | tuple[float, float] = "learned",
        weights: Path | None = None,
        name: str = "",
        names: tuple[str, ...] = (),
        either: float | str = 1,
        anything: Any = None,
        table: dict[str, float] | None = None,
        hook: Callable[[], None] | None = None,
        unstated=None,
    ):
        pass


def test_only_numbers_and_listed_values_get_a_control():
    controls = controls_for(Everything)
    assert {name: control.choices for name, control in controls.items()} == {
        "share": (),
        "count": (),
        "eager": ("true", "false"),
        "mode": ("a", "b", "null"),
        "pace": ("slow", "fast"),
        "prior": (),
    }
    assert controls["share"].hint == "A share."
    entered = {"share": " 0.25 ", "count": "", "eager": "false", "mode": "null", "pace": "fast", "prior": "[1, 19]"}
    policy = abm.make_policy(Everything, **{name: controls[name].checked(text) for name, text in entered.items()})
    assert [abm.chosen_options(policy)[name] for name in entered] == [0.25, None, False, None, Pace.FAST, (1, 19)]


def test_the_page_cannot_name_a_file_or_a_class(form, tmp_path):
    plugin, network = tmp_path / "mine.py", tmp_path / "edges.csv"
    plugin.write_text("open(__file__ + '.ran', 'w')")
    network.write_text("a,b\nb,c\n")
    for attempt in (
        lambda: form.with_policy(0, f"{plugin}:Mine"),
        lambda: form.with_policy(1, f"gac:checkpoint={network}"),
        lambda: form.with_source(str(network)),
        lambda: form.with_option(0, "amount", f"0.1:checkpoint={network}"),
        lambda: form.with_upload(Upload("mine.TOML", f'network = "{network}"'.encode())),
    ):
        with pytest.raises(abm.AbmError):
            attempt()
    assert not Path(f"{plugin}.ran").exists()


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        *[(Form.with_budget, text) for text in ("-1", "nan", "inf", "")],
        *[(Form.with_steps, text) for text in ("-1", "1.5")],
        *[(Form.with_seed, text) for text in ("-1", "x", "9" * 5000)],
        (Form.with_world, "flat"),
    ],
    ids=lambda value: getattr(value, "__name__", None) or value[:5],
)
def test_a_bad_value_is_refused_in_words(form, edit, text):
    with pytest.raises(abm.AbmError, match="should be"):
        edit(form, text)


def test_a_change_of_world_keeps_only_the_policies_that_work_there(form):
    both = form.with_policy(1, "uniform")
    assert both.with_world("cascade").plan.policies == ("high-degree",)
    assert both.with_policy(0, "uniform").with_world("cascade").plan.policies == ("high-degree",)
    assert both.with_world("cascade").with_world("choice").scenario is form.scenario


def test_a_plugin_that_cannot_load_is_reported_and_the_rest_are_offered(monkeypatch):
    monkeypatch.setattr(abm, "policy_names", lambda: ["gone", "uniform"])
    menu = Menu(Launch())
    assert menu.policies_in("choice") == ["uniform"]
    assert '"gone"' in menu.broken[0]


def test_an_upload_is_read_whatever_it_is_called_and_in_the_direction_asked_for(form):
    uploaded = form.with_upload(Upload("../a b.csv.gz", gzip.compress(b"source,target\nann,bob\nann,cat\n")))
    assert uploaded.scenario.network.topology.out_degree.tolist() == [2, 0, 0]
    turned = uploaded.with_budget("0.5").with_answer("Direction", "reverse: A follows B")
    assert turned.scenario.network.topology.out_degree.tolist() == [0, 1, 1]
    assert turned.scenario.budget == 0.5
    assert form.with_upload(Upload("my list.csv", b"")).upload_error.startswith("my list.csv")


def test_every_option_of_the_reader_has_a_control():
    asked = {option for each in QUESTIONS.values() for answer in each.answers or "x" for option in each.options(answer)}
    assert asked == inspect.signature(abm.read_network).parameters.keys() - {"path"}


def test_an_upload_that_cannot_be_read_is_kept_until_the_answers_settle_it(form):
    unread = form.with_upload(Upload("calls.csv", b"source;target;weight\na;b;0,125\na;b;0,25\nb;b;0,5\n"))
    assert "--repeats" in unread.upload_error
    assert unread.plan == form.plan
    assert not unread.with_source("karate").upload_error

    summed = unread.with_answer("Repeats", "sum")
    assert (summed.upload_error, summed.source) == ("", "calls.csv (uploaded)")
    assert summed.scenario.network.weights.tolist() == [0.375]
    assert summed.with_answer("Self-loops", "keep").scenario.network.weights.tolist() == [0.375, 0.5]

    # Swapping two columns passes through a state in which both ends are the same.
    halfway = summed.with_budget("0.5").with_answer("Target column", "2").with_answer("Source column", "2")
    assert halfway.upload_error
    swapped = halfway.with_answer("Target column", "source")
    assert list(swapped.scenario.network.to_networkx().edges) == [("b", "a")]
    assert swapped.scenario.budget == 0.5


def test_weights_named_after_an_upload_is_drawn_take_the_place_of_drawn_ones(form):
    uploaded = form.with_upload(Upload("ties.csv", b"source,target,trust\na,b,0.25\n"))
    scenario = uploaded.with_answer("Weight column", "trust").scenario
    assert abm.IncentiveModel(scenario, "none").world.population.weights.tolist() == [0.25]


def test_an_upload_comes_in_pieces_and_one_too_large_is_refused_whatever_size_it_claims(monkeypatch):
    monkeypatch.setattr(upload_button, "MOST_BYTES", 6)
    taken, refused = [], []
    button = UploadButton(taken.append, refused.append)
    for size, start, piece in [(5, 0, b"a,b"), (5, 3, b"\nc"), (7, 0, b""), (2, 0, b"a,b\nb,c\n")]:
        button._handle_custom_msg({"name": "x", "size": size, "start": start}, [piece])
    assert taken == [Upload("x", b"a,b\nc")]
    assert len(refused) == 2


@pytest.mark.parametrize(
    ("listening_on", "host", "origin", "allowed"),
    [
        ("localhost", "127.0.0.1:8765", "http://127.0.0.1:8765", True),
        ("0.0.0.0", "class.test", "https://class.test", True),
        ("localhost", "localhost:8765", "http://other.test", False),
        ("localhost", "localhost:8765", "http://localhost:3000", False),
        ("localhost", "localhost:8765", "null", False),
        ("127.0.0.1", "other.test:8765", "http://other.test:8765", False),
    ],
)
def test_only_the_apps_own_page_is_answered(monkeypatch, listening_on, host, origin, allowed):
    monkeypatch.setenv("SERVER_NAME", listening_on)
    assert is_own_page({"host": [host], "origin": [origin]}) == allowed
