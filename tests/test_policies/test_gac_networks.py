"""The sparse actor and critic, and the paper's update, against plain transcriptions."""

from copy import deepcopy

import numba
import numpy as np
import pytest

import abm

torch = pytest.importorskip("torch")

from benchmarks._dense_gac import make_dense  # noqa: E402
from policies.gac.graph import Graph, State  # noqa: E402
from policies.gac.networks import Actor, Critic  # noqa: E402
from policies.gac.paper import exploration_noise  # noqa: E402
from policies.gac.per_user import value_of_money  # noqa: E402
from policies.gac.players import PaperPlayer, PerUserPlayer  # noqa: E402
from policies.gac.replay import Replay  # noqa: E402
from policies.gac.settings import Settings  # noqa: E402
from policies.gac.training import new_trainer  # noqa: E402
from policies.gac.weights import Record, Subject  # noqa: E402

CPU = torch.device("cpu")
USERS = 24


@pytest.fixture(scope="module")
def practice():
    """A directed network in which the last four users have no edges."""
    ends = np.random.default_rng(0).integers(USERS - 4, size=(2, 70))
    return abm.Rehearsal(abm.Scenario(abm.Network.from_edges(*ends, n_users=USERS), options=3, budget=2))


@pytest.mark.parametrize("towers", ["both", "in", "out"])
@pytest.mark.parametrize("kind", [Actor, Critic])
def test_sparse_networks_equal_the_dense_equations_in_outputs_and_gradients(practice, kind, towers):
    rng, graph = np.random.default_rng(1), Graph(practice.campaign, CPU)
    sparse = kind(graph, towers, rng).double()
    with torch.no_grad():
        for parameter in sparse.parameters():
            parameter *= 3  # so that users fall into different clusters
    dense = deepcopy(sparse)
    make_dense(dense, practice.campaign.network)
    inputs = [State(torch.tensor(rng.random((USERS, 5))), torch.tensor(rng.integers(3, size=(USERS, 5))))]
    inputs += [torch.tensor(rng.uniform(-1, 1, (USERS, 5)))] * (kind is Critic)

    ours, expected = sparse(*inputs), dense(*inputs)
    torch.testing.assert_close(ours, expected, rtol=1e-5, atol=1e-7)
    mix = torch.tensor(rng.normal(size=ours.shape))
    gradients = (
        torch.autograd.grad((out * mix).sum(), net.parameters()) for out, net in [(ours, sparse), (expected, dense)]
    )
    for found, wanted in zip(*gradients, strict=True):
        assert wanted.abs().max() > 0
        torch.testing.assert_close(found, wanted, rtol=0, atol=1e-4 * wanted.abs().max())


def paper_trainer(practice):
    plan = Record(settings=Settings(policy="gac", trainer="paper", updates=50), subject=Subject.of(practice), seed=0)
    trainer, rng = new_trainer(plan, practice, CPU), np.random.default_rng(0)
    for _ in range(3):
        list(trainer.round(rng))
    trainer.states_per_pass = 100  # uneven parts
    return trainer


def flat(*modules, grad=False):
    return torch.cat([(each.grad if grad else each.detach()).ravel() for net in modules for each in net.parameters()])


def test_the_papers_update_follows_equations_14_to_18(practice):
    trainer = paper_trainer(practice)
    actor, first_actor = trainer.player.actor, flat(trainer.player.actor)
    trainer.update(np.random.default_rng(1))
    assert torch.equal(flat(actor), first_actor), "the actor waits for every second update"
    old, rng = deepcopy(trainer, {id(practice): practice}), np.random.default_rng(2)
    old.zero_grad()
    trainer.update(np.random.default_rng(2))

    state, following, extras = old.replay.sample(256, rng)
    noise = torch.tensor(0.1 * rng.standard_normal((USERS, 256), np.float32))
    action = (old.target_actor(following) + noise).clamp(-1, 1)
    target = extras[0] + 0.99 * torch.minimum(*(critic(following, action) for critic in old.target_critics))
    sum(((target.detach() - critic(state, extras[1:])) ** 2).mean() for critic in old.critics).backward()
    torch.testing.assert_close(flat(trainer.critics, grad=True), flat(old.critics, grad=True), rtol=1e-3, atol=1e-5)

    (-trainer.critics[0](state, old.player.actor(state)).mean()).backward()
    torch.testing.assert_close(flat(actor, grad=True), flat(old.player.actor, grad=True), rtol=1e-3, atol=1e-7)

    blend = 0.001 * flat(actor, trainer.critics) + 0.999 * flat(old.target_actor, old.target_critics)
    torch.testing.assert_close(flat(trainer.target_actor, trainer.target_critics), blend, rtol=0, atol=1e-7)


def test_the_papers_update_does_not_depend_on_the_number_of_threads(practice):
    usual, results = numba.get_num_threads(), []
    try:
        for threads in (1, numba.config.NUMBA_NUM_THREADS):
            numba.set_num_threads(threads)
            trainer = paper_trainer(practice)
            trainer.update(np.random.default_rng(1))
            results.append(flat(trainer.critics))
    finally:
        numba.set_num_threads(usual)
    assert torch.equal(*results)


def test_exploration_noises_are_those_of_section_6_2(practice):
    observation, rng = practice.begin(0).observe(), np.random.default_rng(0)
    share = observation.adopted.mean()
    assert share > 0.1
    for kind, expected in {"adaptive": (-share, 1), "narrow": (0, 0.2), "wide": (0, 1)}.items():
        draws = np.array([exploration_noise(kind, observation, rng) for _ in range(1000)])
        assert (draws.mean(), draws.std()) == pytest.approx(expected, abs=0.02)


def test_replay_holds_the_latest_transitions_whole(practice):
    replay, episode = Replay(Graph(practice.campaign, CPU), capacity=8, megabytes=1, extras=1), practice.begin(0)
    for step in range(1, 21):
        replay.add(episode.observe(), episode.settle(np.full(USERS, step / 512)), np.array([float(step)]))
    before, after, (steps,) = replay.sample(200, np.random.default_rng(0))
    assert set(steps.tolist()) == set(range(13, 21))
    assert torch.equal(after.offers[0] * 512, steps)
    assert torch.equal(before.offers[0] * 512, steps - 1)
    assert set(replay.sample(50, np.random.default_rng(0), latest=2).extras[0].tolist()) == {19, 20}


def offers_of(kind, actions, *reach, seed=0, **settings):
    network = abm.Network.from_edges([0], [1], n_users=len(actions))
    practice = abm.Rehearsal(abm.Scenario(network, budget=30, **settings), seed)
    player = kind(Graph(practice.campaign, CPU), torch.nn.Identity())
    return player.offers(np.array(actions), practice.begin(seed).observe(), *reach)


def test_users_are_served_in_order_of_offer_over_reach():
    reach = np.array([4, 1, 1, 2, 1, 1.0])
    offers = offers_of(PerUserPlayer, [0.4, -0.3, 0.3, 1.5, -0.0, 0.2], reach, order="listed", money_scale=10)
    assert offers.amounts.tolist() == [4, 0, 3, 10, 0, 2]
    assert offers.order.tolist() == [1, 4, 0, 5, 2, 3]


def test_users_who_tie_are_not_served_by_their_position():
    firsts = {offers_of(PerUserPlayer, [0.5] * 6, np.ones(6), seed=seed).order[0] for seed in range(40)}
    assert firsts == set(range(6))


def test_actions_become_vouchers():
    terms = {"vouchers": [5, 10, 20], "money_scale": 40}
    assert offers_of(PerUserPlayer, [-0.1, 0.01, 0.125, 0.13, 0.9], **terms).amounts.tolist() == [0, 5, 5, 10, 20]
    assert offers_of(PaperPlayer, [-0.9, -0.8, -0.65, -0.3, 0.6], **terms).amounts.tolist() == [0, 5, 5, 10, 20]


def test_money_is_worth_what_the_first_unaffordable_user_would_give():
    costs, spending = torch.tensor([[0.5], [0.1], [0.25]]), torch.tensor([[0.5], [0.4], [0.5]])
    assert [value_of_money(costs, spending, budget).item() for budget in (0.3, 0.5, 1)] == pytest.approx([10, 4, 2])
