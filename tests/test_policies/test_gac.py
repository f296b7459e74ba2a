"""Training, weights files, the cache and transfer, through the public interface."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import abm

torch = pytest.importorskip("torch")

BOTH = pytest.mark.parametrize("name", ["gac", "gac-large"])


def small(size=40, seed=3, **settings):
    network = abm.generate_network("scale-free", size, degree=4, seed=seed)
    return abm.Scenario(network, **{"budget": 1, "steps": 40, "population_seed": 0} | settings)


def run(scenario, policy, watch=lambda progress: None):
    return abm.run(scenario, policy, history=True, watch=watch)


def adopters(scenario, policy):
    return run(scenario, policy).steps["adopters"][1:].mean()


class Stop(Exception):
    pass


def stop_at(share):
    def watch(progress):
        if progress.share >= share:
            raise Stop

    return watch


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ABM_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "weights"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    for name in ("gac", "gac-large"):
        abm.train(f"{name}:updates=60", small(), folder / name)
    return folder


@BOTH
def test_training_improves_the_policy_far_past_the_papers_baselines(name, tmp_path):
    scenario = small(80, budget=2.5)
    first = abm.train(f"{name}:updates=1", scenario, tmp_path / "first")["adopters"].max()
    abm.train(f"{name}:updates=240", scenario, tmp_path / "last")
    last = adopters(scenario.replace(steps=150), abm.make_policy(name, checkpoint=tmp_path / "last"))
    assert last > 1.15 * first
    assert last > 1.2 * max(adopters(scenario, each) for each in ("uniform", "dbp-ucb", "k-mab", "dgia-ipe"))
    if name == "gac-large":
        assert last > 0.85 * adopters(scenario, "clairvoyant")


@BOTH
def test_the_file_holds_the_weights_that_scored_best(name, files):
    curve = abm.train(f"{name}:updates=60", small(), files / name)  # finished, so this only reads the curve
    result = run(small(steps=150), abm.make_policy(name, checkpoint=files / name))
    assert result.steps["adopters"][1:].mean() == pytest.approx(curve["adopters"].max(), rel=0.01)
    assert result.practice_steps == curve["practice_steps"].max() == 60 * 4 + 2 * 150
    assert result.variant == "per-user trainer, both towers"
    assert result.privileged == ()


def test_a_later_and_worse_evaluation_does_not_replace_the_best(tmp_path, monkeypatch):
    monkeypatch.setattr("policies.gac.per_user.ACTOR_RATE", -0.003)  # so that it unlearns
    curve = abm.train("gac-large:updates=90", small(), tmp_path / "weights")["adopters"]
    assert curve.iloc[-1] < 0.9 * curve.max()
    kept = adopters(small(steps=150), abm.make_policy("gac-large", checkpoint=tmp_path / "weights"))
    assert kept == pytest.approx(curve.max(), rel=0.02)


@BOTH
def test_an_interrupted_training_resumes_to_the_same_weights(name, files, tmp_path):
    with pytest.raises(Stop):
        abm.train(f"{name}:updates=60", small(), tmp_path / "weights", watch=stop_at(0.7))
    assert "stopped at 30 of 60 updates" in abm.make_policy(name, checkpoint=tmp_path / "weights").describe()
    seen = []
    curve = abm.train(f"{name}:updates=60", small(), tmp_path / "weights", watch=seen.append)
    assert min(progress.share for progress in seen) == 0.5
    assert curve["share"].tolist() == [0.5, 1]
    assert (tmp_path / "weights").read_bytes() == (files / name).read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["weights"]


def test_the_papers_trainer_resumes_to_the_same_weights(tmp_path):
    policy, scenario = "gac:trainer=paper:towers=in:updates=12", small(8)
    abm.train(policy, scenario, tmp_path / "whole")
    with pytest.raises(abm.AbmError, match="before the first update"):
        abm.train(policy, scenario, tmp_path / "unready", time_limit=1e-9)
    assert not (tmp_path / "unready").exists()
    with pytest.raises(Stop):
        abm.train(policy, scenario, tmp_path / "parts", watch=stop_at(0.9))
    abm.train(policy, scenario, tmp_path / "parts")
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()
    result = run(scenario, abm.make_policy("gac", checkpoint=tmp_path / "whole"))
    assert result.variant == "paper trainer, in tower, adaptive noise, discount 0.99"


def test_each_call_with_a_time_limit_gets_further(tmp_path):
    curves = [abm.train("gac-large", small(), tmp_path / "weights", time_limit=1e-9) for _ in range(2)]
    assert [len(curve) for curve in curves] == [1, 2]
    assert curves[1]["share"].tolist() == [1 / 600, 2 / 600]


def test_seeds_differ_and_torchs_global_state_is_left_alone(tmp_path):
    before = torch.get_rng_state(), torch.get_num_threads()
    for seed in (0, 1):
        abm.train("gac:updates=1", small(), tmp_path / str(seed), seed=seed)
    first, second = (load_file(tmp_path / name)["actor.dense.0.weight"] for name in "01")
    assert not np.allclose(first, second)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


def test_a_training_writes_over_nothing_else(files, tmp_path):
    shutil.copy(files / "gac", tmp_path / "weights")
    with pytest.raises(abm.AbmError, match="differs in budget, seed"):
        abm.train("gac:updates=60", small(budget=2), tmp_path / "weights", seed=1)
    assert (tmp_path / "weights").read_bytes() == (files / "gac").read_bytes()
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(abm.AbmError, match="holds no training"):
        abm.train("gac", small(), tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_weights_are_reused_only_for_the_same_network_people_budget_and_settings():
    policy, seen = abm.make_policy("gac-large:updates=2"), []
    run(small(), policy, seen.append)
    assert "trains first: about" in seen[0].message
    assert policy.training_seconds(abm.Rehearsal(small(steps=7), seed=5)) is None
    run(small(), policy, stop_at(0))
    for other in (small(budget=2), small(population_seed=1), small(seed=4), small(noise=0.1)):
        assert policy.training_seconds(abm.Rehearsal(other)) > 0
    for option in ({"towers": "in"}, {"training_seed": 1}):
        assert abm.make_policy(policy, **option).training_seconds(abm.Rehearsal(small())) > 0


def test_a_cancelled_training_is_finished_before_its_weights_act(files):
    with pytest.raises(Stop):
        run(small(), "gac-large:updates=60", stop_at(0.7))
    assert abm.make_policy("gac-large:updates=60").training_seconds(abm.Rehearsal(small())) > 0
    expected = run(small(), abm.make_policy("gac-large", checkpoint=files / "gac-large"))
    assert run(small(), "gac-large:updates=60").history.equals(expected.history)


def test_parallel_runs_train_once():
    seen = []
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: run(small(), "gac-large:updates=30", seen.append), range(3)))
    assert sum(progress.score is not None for progress in seen) == 1
    assert all(result.history.equals(results[0].history) for result in results)


def test_a_damaged_cache_is_trained_again(cache):
    expected = run(small(), "gac-large:updates=2")
    (file,) = cache.glob("*.safetensors")
    file.write_bytes(file.read_bytes()[:-10])
    assert run(small(), "gac-large:updates=2").history.equals(expected.history)


def test_it_never_acts_untrained():
    with pytest.raises(abm.AbmError, match="never acts untrained"):
        abm.make_policy("gac").start(abm.Rehearsal(small()).begin(0).observe(), np.random.default_rng(0))


@BOTH
def test_weights_used_elsewhere_are_marked_as_transferred(name, files):
    policy = abm.make_policy(name, checkpoint=files / name)
    for scenario, practised in [(small(budget=2), True), (small(population_seed=1), False), (small(seed=4), False)]:
        result = run(scenario, policy)
        assert result.variant.endswith(", transferred")
        assert (result.practice_steps > 0) == practised
    assert "transferred" not in run(small(), policy).variant


def rewritten(source, path, change_arrays=dict, **changes):
    with safe_open(source, "numpy") as file:
        ((key, text),) = file.metadata().items()
    save_file(
        change_arrays(load_file(source)),
        path,
        {key: json.dumps(json.loads(text) | {"format": 1, "checksum": ""} | changes)},
    )
    return path


def test_gac_large_leaves_its_per_user_vectors_behind_on_other_people(files, tmp_path):
    def negate(arrays):
        return arrays | {"critic.preferences": -arrays["critic.preferences"]}

    paths = files / "gac-large", rewritten(files / "gac-large", tmp_path / "negated", negate)
    for scenario, same in [(small(), False), (small(population_seed=1), True), (small(70, options=7), True)]:
        first, second = (run(scenario, abm.make_policy("gac-large", checkpoint=path)).history for path in paths)
        assert first.equals(second) == same


def test_gac_refuses_what_its_weights_or_its_layers_cannot_fit(files):
    for scenario in (small(41), small(options=5)):
        with pytest.raises(abm.AbmError, match="fit 40 users with 4 options"):
            run(scenario, abm.make_policy("gac", checkpoint=files / "gac"))
    with pytest.raises(abm.AbmError, match="Use gac-large"):
        run(small(20_001), "gac")


def test_bad_files_get_a_clear_error(files, tmp_path):
    good = files / "gac"
    (tmp_path / "short").write_bytes(good.read_bytes()[:-100])
    (tmp_path / "empty").touch()
    torch.save({"weight": torch.ones(2)}, tmp_path / "pickle")
    save_file({"weight": np.ones(2)}, tmp_path / "foreign")
    rewritten(good, tmp_path / "future", format=3, settings="of another shape")
    rewritten(good, tmp_path / "nan", lambda arrays: {name: np.array(each * np.nan) for name, each in arrays.items()})
    rewritten(good, tmp_path / "partial", lambda arrays: dict(list(arrays.items())[1:]))
    shutil.copy(files / "gac-large", tmp_path / "large")
    messages = {
        "short": "cut short",
        "empty": "cut short",
        "pickle": "no safetensors file",
        "foreign": "no record of a GAC training",
        "future": "has format 3",
        "nan": "not numbers",
        "partial": "not those that it describes",
        "large": "trained with policy=gac-large",
        "absent": "no weights file",
    }
    for name, message in messages.items():
        with pytest.raises(abm.AbmError, match=message) as error:
            run(small(), abm.make_policy("gac", checkpoint=tmp_path / name))
        assert str(tmp_path / name) in str(error.value)


def test_a_flipped_bit_is_refused_wherever_it_is(files, tmp_path):
    content, rng = (files / "gac-large").read_bytes(), np.random.default_rng(0)
    header = 8 + int.from_bytes(content[:8], "little")
    record = range(8 * content.index(b"__metadata__"), 8 * content.index(b"settings"))
    for bit in [*record, *rng.integers(8 * header, size=300), *rng.integers(8 * len(content), size=100)]:
        damaged = bytearray(content)
        damaged[bit // 8] ^= 1 << bit % 8
        (tmp_path / "flipped").write_bytes(damaged)
        with pytest.raises(abm.AbmError, match="flipped"):
            abm.make_policy("gac-large", checkpoint=tmp_path / "flipped")


def test_a_full_disk_gets_a_message_and_spoils_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    train = partial(abm.train, "gac-large", small(), tmp_path / "weights", time_limit=1e-9)
    train()
    before, limits = {path: path.read_bytes() for path in tmp_path.iterdir()}, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(abm.AbmError, match="Could not save"):
            train()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_training_too_long_to_finish_is_refused():
    with pytest.raises(abm.AbmError, match="updates"):
        abm.make_policy("gac", updates=10**400)


def test_options_that_would_change_nothing_are_refused(files):
    with pytest.raises(abm.AbmError, match="trainer=paper"):
        abm.make_policy("gac:noise=wide")
    with pytest.raises(abm.AbmError, match="towers=both"):
        abm.make_policy("gac:towers=in", checkpoint=files / "gac")


@pytest.mark.parametrize("policy", ["gac:updates=3", "gac-large:updates=3", "gac:trainer=paper:towers=out:updates=2"])
@pytest.mark.parametrize(
    "settings",
    [{"budget": 0, "options": 2}, {"options": 1000}, {"noise": 0.2, "drift": 0.05, "habit": 0.3}, None],
    ids=str,
)
def test_unusual_scenarios_train_and_run(policy, settings):
    lonely = abm.Network.from_edges(np.empty(0, int), np.empty(0, int), n_users=1)
    scenario = abm.Scenario(lonely, steps=5) if settings is None else small(6, steps=5, **settings)
    result = run(scenario, policy)
    assert len(result.steps) == 6
    assert result.practice_steps > 0


def test_finding_shipped_weights_loads_no_torch():
    code = """
import sys, abm
practice = abm.Rehearsal(abm.load_scenario(abm.DEFAULT_SCENARIO))
assert [abm.make_policy(name).training_seconds(practice) for name in ("gac", "gac-large")] == [None, None]
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


TEAMS = pd.DataFrame({"user": range(40), "member": np.arange(40) % 2 == 0})
TERMS = [
    {"budget": [2, 0, 1, 1]},
    {"total_budget": 30},
    {"paid_steps": 5},
    {"money_scale": 2},
    {"vouchers": [0.25, 0.5]},
    {"delivery": "together"},
    {"users": TEAMS, "eligible": "member"},
]


def test_weights_for_other_terms_are_never_found_but_still_know_their_people(files):
    run(small(), "gac-large:updates=2")
    subjects = set()
    for terms in TERMS:
        practice = abm.Rehearsal(small(**terms))
        assert abm.make_policy("gac-large:updates=2").training_seconds(practice) > 0
        subjects.add(practice.population_id)
        result = run(small(**terms), abm.make_policy("gac-large", checkpoint=files / "gac-large"))
        assert result.variant.endswith(", transferred")
        assert result.practice_steps > 0
    assert len(subjects) == len(TERMS)


@BOTH
def test_the_unit_of_money_changes_no_choice(name, files):
    in_units, in_cents = (
        run(small(budget=scale, money_scale=scale), abm.make_policy(name, checkpoint=files / name)).log
        for scale in (1, 128)
    )
    np.testing.assert_array_equal(in_cents.choices, in_units.choices)
    np.testing.assert_array_equal(in_cents.offers, 128 * in_units.offers)


def test_gac_large_learns_under_all_the_terms_at_once():
    people = pd.DataFrame({"user": range(80), "member": np.arange(80) % 4 > 0})
    terms = {"money_scale": 40, "vouchers": [5, 10, 20], "delivery": "together", "users": people, "eligible": "member"}
    scenario = small(80, budget=None, total_budget=1200, steps=12, **terms)
    gains = [adopters(scenario, each) - adopters(scenario, "none") for each in ("gac-large:updates=150", "haggle")]
    assert gains[0] > 1.3 * gains[1] > 0


@BOTH
def test_a_lost_answer_counts_as_the_last_known_one(name, files):
    practice, log = abm.Rehearsal(small()), run(small(steps=3), "uniform").log
    lost, filled = log.choices, log.choices
    lost[-1, ::3], filled[-1, ::3] = abm.UNKNOWN, filled[-2, ::3]
    amounts = []
    for choices in (lost, filled, np.full_like(lost, abm.UNKNOWN)):
        policy = abm.make_policy(name, checkpoint=files / name)
        policy.prepare(practice, print)
        now = abm.replay(policy, abm.Log(choices, log.offers), practice.campaign, np.random.default_rng(0))
        amounts.append(policy.allocate(now).amounts)
    np.testing.assert_array_equal(amounts[0], amounts[1])
    assert np.isfinite(amounts[2]).all()
    assert not np.array_equal(amounts[2], amounts[1])


def test_policies_that_choose_the_order_say_so():
    names = ("gac", "gac-large", "gac:trainer=paper", "gac-authors")
    assert [abm.make_policy(name).orders for name in names] == [True, True, False, False]
