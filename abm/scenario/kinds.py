"""What the layers that do not play a world need to know of it."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class WorldKind(NamedTuple):
    """The facts in which the worlds differ.

    Attributes:
        options: The options' names, if the world fixes them and its users have no preferences.
        first_step: The first step that results show.
        whole_budgets: Whether money buys whole seeds.
        usual_budget: The budget for a number of users that comes without one.
    """

    step_name: str
    options: tuple[str, ...] | None
    first_step: int
    whole_budgets: bool
    usual_budget: Callable[[int], int]
    usual_weights: Literal["random", "in-degree"]
    usual_policy: str

    @property
    def has_preferences(self) -> bool:
        return self.options is None


WORLD_KINDS = {
    "choice": WorldKind(
        step_name="step",
        options=None,
        first_step=0,
        whole_budgets=False,
        usual_budget=lambda users: max(1, round(0.04 * users)),  # as on the GAC paper's networks
        usual_weights="random",
        usual_policy="bayes",
    ),
    "cascade": WorldKind(
        step_name="round",
        options=("reached", "not reached"),
        first_step=1,
        whole_budgets=True,
        usual_budget=lambda users: max(1, min(users // 100, 50)),
        usual_weights="in-degree",
        usual_policy="cmab-im",
    ),
}
