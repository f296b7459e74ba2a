"""What the page's entries come to, and what they may not ask of the server."""

import enum
import gc
import gzip
import inspect
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field

import abm
from viz import readers, uploads
from viz.controls import controls_for
from viz.form import Form
from viz.launch import Launch
from viz.menu import Menu
from viz.server import is_own_page
from viz.simulation_form import SimulationForm
from viz.tab import Tab

PLUGINS = """
from typing import Literal

import abm

class Fussy(abm.Policy):
    worlds = ("choice", "cascade")

    def __init__(self, cap: float = 5, mode: Literal["plain", "capped"] = "plain", amount: float = 0.3):
        self.mode = mode

    def idle_options(self, campaign):
        return ["cap"] * (self.mode != "capped") + ["amount"] * (campaign.world == "cascade")

class Range(abm.Policy):
    def __init__(self, low: int = 1, high: int = 10):
        if low >= high:
            raise abm.AbmError("low should be below high.")
"""


class Sidebar:
    """Keeps the entries between edits, as the page does."""

    def __init__(self, *policies, scenario="karate", **settings):
        self.uploads = uploads.Uploads()
        launch = Launch(abm.load_scenario(scenario, **settings), policies or ("high-degree",))
        self.page, self.form = SimulationForm(Menu(launch), self.uploads), Form({})
        self.enter({})

    def enter(self, changes):
        self.form = Form(self.form.entries | changes)
        self.plan = self.page.plan(self.form)
        self.uploads.keep_only(self.form.entries.values())
        self.items = list(flattened(self.form.items))
        self.fields = {item["key"]: item for item in self.items if "value" in item}
        self.said = " ".join(item["text"] for item in self.items if "text" in item)
        return self

    def upload(self, name, content, slot="network"):
        self.uploads.receive(None, id := f"{len(content)}:{name}", len(content), 0, content)
        self.form.drop(f"new.{slot}")
        return self.enter({f"new.{slot}": id})

    @property
    def played(self):
        return abm.policy_label(abm.make_policy(self.plan.policies[0]))

    @property
    def options(self):
        return [key.partition("policy.")[2] for key in self.fields if "policy." in key]


def flattened(items):
    for item in items:
        yield item
        yield from flattened(item.get("items", ()))


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "plugins.py").write_text(PLUGINS)
    return f"{tmp_path}/plugins.py"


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
    entered = {"share": "0.25", "count": "null", "eager": "false", "mode": "null", "pace": "fast", "prior": "[1, 19]"}
    values = [controls[name].value(text, name) for name, text in entered.items()]
    assert values == [0.25, None, False, None, Pace.FAST, (1, 19)]


def test_every_declared_setting_has_a_control_in_its_world_but_those_that_hold_names():
    sidebar = Sidebar()
    shown = {*sidebar.fields, *(key.removeprefix("cascade.") for key in sidebar.enter({"world": "cascade"}).fields)}
    assert abm.Settings.model_fields.keys() - shown == {"name", "description", "options", "target", "rivals"}
    assert "cascade.vouchers" not in sidebar.fields


@pytest.mark.parametrize(
    ("reader", "questions", "others"),
    [
        (abm.read_network, readers.NETWORK_QUESTIONS, {"path"}),
        (abm.read_users, readers.USERS_QUESTIONS, {"source", "labels"}),
        (abm.read_log, readers.LOG_QUESTIONS, {"source", "target"}),
    ],
)
def test_every_option_of_a_reader_has_a_control(reader, questions, others):
    asked = {name for name, each in questions.items() if not each.answers}
    asked |= {option for each in questions.values() for options in each.answers.values() for option in options}
    assert asked == inspect.signature(reader).parameters.keys() - others


def test_the_page_cannot_name_a_file_or_a_class(tmp_path):
    plugin, network = tmp_path / "mine.py", tmp_path / "edges.csv"
    plugin.write_text("open(__file__ + '.ran', 'w')")
    network.write_text("a,b\nb,c\n")
    for entries in (
        {"policy": f"{plugin}:Mine"},
        {"rival.option 1": f"{plugin}:Mine"},
        {"compare": f"gac:checkpoint={network}"},
        {"scenario": str(network)},
        {"policy.amount": f"0.1:checkpoint={network}"},
    ):
        assert Sidebar().enter(entries).form.faults
    for entries in ({"network": f"1:{network}"}, {"users": str(network)}, {"policy.checkpoint": str(network)}):
        plan = Sidebar().enter(entries).plan
        assert (plan.scenario.network.n_users, plan.policies) == (34, ("high-degree",))
    assert "is a scenario file" in Sidebar().upload("mine.TOML", f'network = "{network}"'.encode()).said
    assert not Path(f"{plugin}.ran").exists()


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        *[("budget", text, "it should be a number from 0 up") for text in ("-1", "nan", "inf", "lots", "[1, -1]")],
        ("budget", "20,000", "a number has no commas"),
        *[("steps", text, "a whole number that is at least 0 and at most 10,000,000") for text in ("-1", "1.5")],
        *[("seed", text, "a whole number that is at least 0") for text in ("-1", "x", "9" * 5000, "[" * 5000)],
        ("world", "flat", "Choose another"),
        (
            "policy.prior",
            "[0, 1]",
            '"learned" or "none", or a list of 2 values in brackets, each a number that is above 0',
        ),
    ],
    ids=lambda value: value[:8],
)
def test_a_wrong_value_stays_in_its_field_and_is_explained_in_plain_words(key, text, words):
    field = Sidebar("cmab-im").enter({key: text}).fields[key]
    assert field["value"] == text
    assert field["error"].startswith(field["label"])
    assert words in field["error"]


def test_each_field_states_the_value_that_is_played():
    terms = {"total_budget": "40", "vouchers": "2, 1", "money_scale": "4", "delivery": "together", "steps": "9"}
    sidebar = Sidebar().enter(terms)
    assert (sidebar.plan.scenario.budget, sidebar.fields["budget"]["value"]) == (None, "")
    assert sidebar.plan.scenario.settings == abm.load_scenario("karate", **terms).settings
    assert sidebar.enter({"budget": "3"}).plan.scenario.budget == 3
    assert sidebar.enter({"budget": "1"}).form.faults[0].startswith("The voucher of 2 is above")


def test_settings_survive_a_trip_to_the_other_world():
    sidebar = Sidebar().enter({"budget": "2.5", "noise": "0.1", "policy": "uniform", "compare": "random"})
    before = sidebar.plan
    away = sidebar.enter({"world": "cascade", "cascade.budget": "3", "cascade.policy": "random"}).plan
    assert (away.scenario.budget, away.policies, sidebar.form.faults) == (3, ("random",), [])
    assert sidebar.enter({"world": ""}).plan == before != away


def test_a_rival_is_added_and_a_scenarios_own_can_be_changed_or_dropped():
    sidebar = Sidebar(rivals=[{"option": "option 2", "policy": "random", "total_budget": 9}])
    assert sidebar.plan.scenario.rivals == (abm.Rival(option="option 2", policy="random", total_budget=9),)
    sidebar.enter({"rival.option 2": "nobody", "rival.option 1": "uniform", "rival.option 1.budget": "2"})
    assert sidebar.plan.scenario.rivals == (abm.Rival(option="option 1", policy="uniform", budget=2),)


def test_a_plugin_that_cannot_load_is_reported_and_the_rest_are_offered(monkeypatch):
    monkeypatch.setattr(abm, "policy_names", lambda: ["gone", "uniform"])
    menu = Menu(Launch())
    assert menu.policies_in("choice") == ["uniform"]
    assert '"gone"' in menu.broken[0]


def test_an_option_is_offered_only_where_it_has_an_effect(plugins):
    sidebar = Sidebar(f"{plugins}:Fussy")
    assert sidebar.options == ["mode", "amount"]
    assert sidebar.enter({"policy.mode": "capped"}).options == ["cap", "mode", "amount"]
    assert sidebar.enter({"world": "cascade"}).options == ["mode"]


def test_an_option_that_loses_its_effect_goes_back_to_its_default_and_the_rest_stay(plugins):
    sidebar = Sidebar(f"{plugins}:Fussy:mode=capped:amount=0.1").enter({"policy.cap": "2"})
    assert sidebar.played == "Fussy:cap=2.0:mode=capped:amount=0.1"
    assert sidebar.enter({"policy.mode": "plain"}).played == "Fussy:amount=0.1"
    assert sidebar.form.entries == {"policy.mode": "plain"}


def test_values_that_clash_are_left_for_the_visitor_to_mend(plugins):
    sidebar = Sidebar(f"{plugins}:Range").enter({"policy.high": "3", "policy.low": "5"})
    with pytest.raises(abm.AbmError, match="below high"):
        _ = sidebar.played
    assert sidebar.options == ["low", "high"]
    assert sidebar.enter({"policy.high": "7"}).played == "Range:low=5:high=7"


def test_an_idle_option_set_at_launch_is_shown(plugins):
    sidebar = Sidebar(f"{plugins}:Fussy:amount=0.1", world="cascade")
    assert (sidebar.played, sidebar.options) == ("Fussy:amount=0.1", ["mode", "amount"])


def test_a_default_spelled_another_way_is_no_change(plugins):
    sidebar = Sidebar(f"{plugins}:Fussy:mode=capped")
    assert sidebar.plan == sidebar.enter({"policy.cap": "5.0", "budget": "1.0", "group": "club"}).plan


def test_an_upload_is_read_whatever_it_is_called_and_in_the_direction_asked_for():
    sidebar = Sidebar().upload("../a b.csv.gz", gzip.compress(b"source,target\nann,bob\nann,cat\n"))
    assert sidebar.plan.scenario.network.topology.out_degree.tolist() == [2, 0, 0]
    assert sidebar.enter({"network.direction": "A follows B"}).plan.scenario.network.topology.out_degree.sum() == 2
    assert sidebar.plan.scenario.network.topology.out_degree[0] == 0
    assert "3 users, 2 mutual ties" in sidebar.enter({"network.direction": "mutual"}).said
    assert sidebar.upload("my list.csv", b"").said.startswith("my list.csv")


def test_an_upload_that_cannot_be_read_waits_for_answers_and_its_messages_name_the_controls():
    sidebar = Sidebar()
    before = sidebar.plan
    assert sidebar.upload("calls.csv", b"source;target;weight\na;b;0,125\na;b;0,25\nb;b;0,5\n").plan == before
    assert "“Repeats: sum”" in sidebar.said
    assert sidebar.enter({"new.network.repeats": "sum"}).plan.scenario.network.weights.tolist() == [0.375]
    assert "“Self-loops: keep”" in sidebar.said
    assert not {"--", "`"} & {sidebar.said[at : at + size] for at in range(len(sidebar.said)) for size in (1, 2)}
    assert sidebar.enter({"network.self_loops": "keep"}).plan.scenario.network.weights.tolist() == [0.375, 0.5]

    # Swapping two columns passes through a state in which both ends are the same.
    assert sidebar.enter({"network.self_loops": "", "network.target": "2", "network.source": "2"}).form.faults
    swapped = sidebar.enter({"network.target": "source"}).plan.scenario.network
    assert list(swapped.to_networkx().edges) == [("b", "a")]


def test_an_encoding_can_be_named():
    sidebar = Sidebar().upload("names.csv", "source,target\nИлья,Юля\n".encode("cp1251"))
    assert "“Encoding" in sidebar.said
    key = next(key for key in sidebar.fields if key.endswith("encoding"))
    assert sidebar.enter({key: "cp1251"}).plan.scenario.network.labels.tolist() == ["Илья", "Юля"]


def test_a_table_of_people_gives_groups_and_who_is_eligible():
    sidebar = Sidebar().upload("ties.csv", b"source,target\na,b\n")
    assert "no row for" in sidebar.upload("few.csv", b"user,team\na,red\n", "users").said
    sidebar.upload("people.csv", b"user,team,may\na,red,no\nb,blue,yes\nc,red,yes\n", "users")
    scenario = sidebar.enter({"group": "team", "eligible": "may"}).plan.scenario
    assert (sidebar.form.group, scenario.eligible, scenario.network.n_users) == ("team", "may", 3)


def test_a_logs_own_group_column_can_colour_people(call):
    tab = call(Tab(Menu(Launch())))
    rows = "".join(
        f"u{n},{week},{('yes', 'no')[(n + week) % 3 > 0]},t{n % 2}\n" for n in range(8) for week in (1, 2, 3)
    )
    log = f"user,week,choice,team\n{rows}".encode()
    tab.ask("upload", id="1:log.csv", size=len(log), start=0, content=log)
    entries = {"page": "campaign", "campaign.log": "1:log.csv", "campaign.log.group": "team", "campaign.group": "team"}
    form = tab.ask("form", entries=entries)
    tab.open(form["plan"])
    assert tab.frame(0, group=form["group"])["groups"]["codes"].tolist() == [0, 1] * 4


def test_a_group_column_that_the_people_have_too_is_offered_once(call):
    tab = call(Tab(Menu(Launch())))
    files = {"log": b"user,week,choice,Team\na,1,yes,red\nb,1,no,blue\n", "users": b"user,team\na,red\nb,blue\n"}
    for name, content in files.items():
        tab.ask("upload", id=f"1:{name}.csv", size=len(content), start=0, content=content)
    form = tab.ask("form", entries={"page": "campaign"} | {f"campaign.{name}": f"1:{name}.csv" for name in files})
    menu = next(item for item in flattened(form["items"]) if item.get("key") == "campaign.fair_by")
    assert [value for value, _ in menu["choices"]] == ["", "team"]


def test_an_upload_comes_in_pieces_which_may_repeat_and_one_too_large_is_refused_whatever_it_claims(monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES", 8)
    sidebar = Sidebar()
    for start, piece in [(0, b"a,b"), (3, b"\nb,c\n"), (3, b"\nb,c\n")]:
        sidebar.uploads.receive(None, "1:x", 8, start, piece)
    assert sidebar.enter({"new.network": "1:x"}).plan.scenario.network.n_edges == 2
    for id, size, piece in [("2:y", 9, b""), ("3:y", 2, b"a,b\nb,c\nc,d")]:
        assert sidebar.uploads.receive(None, id, size, 0, piece) == {"refused": True}
        assert "y is over" in sidebar.enter({"new.network": id}).said


def test_an_upload_is_seen_by_its_tab_alone_and_leaves_nothing_behind(call, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    read, networks = uploads.Uploads._read, weakref.WeakSet()
    monkeypatch.setattr(uploads.Uploads, "_read", lambda *given: networks.add(found := read(*given)) or found)
    menu = Menu(Launch(abm.load_scenario("karate"), ("uniform",)))
    mine, theirs = call(Tab(menu)), call(Tab(menu))
    mine.ask("upload", id="1:secret.csv", size=4, start=0, content=b"a,b\n")
    form = mine.ask("form", entries={"new.network": "1:secret.csv"})
    assert mine.open(form["plan"])["graph"]["labels"] == ["a", "b"]
    assert theirs.open(theirs.ask("form", entries=form["entries"])["plan"])["run"]["name"] == "karate"
    assert (len(networks), list(tmp_path.iterdir())) == (1, [])
    mine.widget.close()
    gc.collect()
    assert not networks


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
