"""Every plain setting of a scenario, each declared once: its default, its limits, its world and its role."""

from dataclasses import dataclass
from enum import Enum, auto
from numbers import Real
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from abm.errors import did_you_mean
from abm.scenario.kinds import WORLD_KINDS, WorldKind
from abm.scenario.streams import MAX_SEED

MAX_OPTIONS = 10_000
MAX_STEPS = 10_000_000
MAX_VOUCHERS = 100

WeightScheme = Literal["random", "random-listed", "in-degree", "trivalency"]
Weights = WeightScheme | float | tuple[float, float]


def _check_weights(value: Any) -> Any:
    if isinstance(value, str):
        if value not in get_args(WeightScheme):
            hint = did_you_mean(value, get_args(WeightScheme)).rstrip(".")
            raise ValueError(f"it should be a scheme, a number or a range. {hint}")
    elif value is not None:
        ends = list(value) if isinstance(value, list | tuple) else [value, value]
        if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not 0 <= ends[0] <= ends[1] <= 1:
            raise ValueError("a weight or probability lies in [0, 1], and a range is [low, high]")
    return value


def _check_options(value: Any) -> Any:
    count = len(value) if isinstance(value, list | tuple) else value
    if isinstance(count, Real) and not 2 <= float(count) <= MAX_OPTIONS:
        raise ValueError(f"there should be between 2 and {MAX_OPTIONS:,} options")
    if isinstance(value, list | tuple) and len(set(map(str, value))) < len(value):
        raise ValueError("each option needs a name of its own")
    return value


def _amounts(value: Any) -> tuple[float, ...]:
    """Read a list of sums of money, or text such as "5,10,20"."""
    parts = value.split(",") if isinstance(value, str) else [value] if isinstance(value, Real) else value
    try:
        amounts = np.array([float(part) for part in parts if not isinstance(part, bool)])
        if len(amounts) == len(parts) > 0 and (np.isfinite(amounts) & (amounts >= 0)).all():
            return tuple(amounts.tolist())
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("it should be a number from 0 up, or a list of them")


def _check_budget(value: Any) -> Any:
    if isinstance(value, str) and "," in value:  # "20,000" could be one budget or two
        raise ValueError("a number has no commas, and a list is in brackets, as in [10, 5, 5]")
    if value is None:
        return None
    return _amounts(value)[0] if isinstance(value, str | Real) else _amounts(value)


def _check_vouchers(value: Any) -> Any:
    amounts = None if value is None else tuple(sorted(set(_amounts(value))))
    if amounts and (amounts[0] == 0 or len(amounts) > MAX_VOUCHERS):
        raise ValueError(f"a voucher is worth more than 0, and there are at most {MAX_VOUCHERS} of them")
    return amounts


Budget = Annotated[float | tuple[float, ...] | None, BeforeValidator(_check_budget)]


class Rival(BaseModel):
    """Another provider, who promotes `option`. Without a budget of its own, it has the same as ours."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    option: str
    policy: Any = "uniform"
    budget: Budget = None
    total_budget: float | None = Field(None, ge=0)


@dataclass(frozen=True)
class OnlyIn:
    """Marks a setting that one world alone has."""

    world: str


class Role(Enum):
    """Marks a setting that is no part of the users' rule. Training is done afresh when an unmarked one changes."""

    TERM = auto()
    """Training is done afresh for each value, but the default leaves no trace in the name of the stored weights."""

    OTHER = auto()
    """Training does not depend on it, or only through the people that it draws or the budget."""


_CHOICE = OnlyIn("choice")


class Settings(BaseModel):
    """The settings that a scenario file, `Scenario`, a sweep and the app have in common."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: Annotated[str, Role.OTHER] = "custom"
    description: Annotated[str, Role.OTHER] = ""
    world: Literal["choice", "cascade"] = Field("choice", description="Users choose among options, or pass news on.")
    diffusion: Annotated[Literal["independent", "threshold"], OnlyIn("cascade")] = Field(
        "independent", description="Independent Cascade or Linear Threshold."
    )

    budget: Annotated[Budget, Role.OTHER] = Field(
        3.0,
        description="Money for each step, or a list with a sum for each. In the cascade world, the number of seeds.",
    )
    steps: Annotated[int, Role.OTHER] = Field(150, ge=0, le=MAX_STEPS, description="How long the campaign runs.")
    total_budget: Annotated[float | None, Role.TERM] = Field(
        None, ge=0, description="Money for the whole campaign, at the pace that the policy chooses."
    )
    paid_steps: Annotated[int | None, Role.TERM] = Field(
        None, ge=0, description="No offers are made after this step, to see whether the change lasts."
    )
    money_scale: Annotated[float, Role.TERM, _CHOICE] = Field(
        1.0, ge=1e-9, le=1e15, description="The money that is worth one unit of utility, and wins almost anyone."
    )
    vouchers: Annotated[tuple[float, ...] | None, BeforeValidator(_check_vouchers), Role.TERM, _CHOICE] = Field(
        None, description="The only amounts that may be offered, such as 5, 10, 20."
    )
    delivery: Annotated[Literal["in-turn", "together"], Role.TERM, _CHOICE] = Field(
        "in-turn", description="Offers are made one by one while the budget lasts, or all go out at once."
    )
    order: Annotated[Literal["shuffled", "listed"], Role.OTHER] = Field("shuffled", description="Who is served first.")
    reorder: Annotated[Literal["allowed", "forbidden"], Role.TERM, _CHOICE] = Field(
        "allowed", description="Whether a policy may choose who is served first."
    )
    eligible: Annotated[str | None, Role.TERM] = Field(
        None, description="A column of the users' table that says who may get offers."
    )
    joins: Annotated[str | None, Role.TERM, _CHOICE] = Field(
        None, description="A column of the users' table with the first step at which each is present."
    )
    leaves: Annotated[str | None, Role.TERM, _CHOICE] = Field(
        None, description="A column of the users' table with the first step at which each is gone."
    )
    rivals: Annotated[tuple[Rival, ...] | None, Role.TERM, _CHOICE] = Field(
        None, description="Other providers, each with an option, a policy and a budget."
    )

    weights: Annotated[Weights | None, BeforeValidator(_check_weights), Role.OTHER] = Field(
        None, description="How to set the weights. By default, the network's own if it has any."
    )
    influence: Annotated[float, Role.OTHER] = Field(1.0, ge=0, le=1, description="Multiplies every weight.")
    population_seed: Annotated[int | None, Role.OTHER] = Field(
        None, ge=0, le=MAX_SEED, description="Draws the same people whatever the run's seed."
    )
    options: Annotated[int | tuple[str, ...] | None, BeforeValidator(_check_options), Role.OTHER, _CHOICE] = Field(
        None, description="How many options, or their names. By default, the preferences' columns, or 4."
    )
    target: Annotated[str | int | None, Role.OTHER, _CHOICE] = Field(
        None, description="The name of the option to promote; by default the first."
    )
    noise: Annotated[float, _CHOICE] = Field(
        0.0, ge=0, description="Scale of the Gumbel noise on utilities, which makes choices logit."
    )
    drift: Annotated[float, _CHOICE] = Field(
        0.0, ge=0, description="Standard deviation of each preference's change per step."
    )
    habit: Annotated[float, _CHOICE] = Field(0.0, ge=0, description="Added to the utility of the last step's choice.")

    @field_validator("*", mode="before")
    @classmethod
    def _no_booleans(cls, value: Any) -> Any:
        if isinstance(value, bool):  # pydantic would read it as 0 or 1
            raise ValueError("no setting is a yes or no")
        return value

    @property
    def kind(self) -> WorldKind:
        return WORLD_KINDS[self.world]

    def changed(self, role: Role | None = None) -> dict[str, Any]:
        """Return the settings that differ from their defaults: all, or those with one role."""
        return {
            name: getattr(self, name)
            for name, field in Settings.model_fields.items()
            if getattr(self, name) != field.default and (role is None or role in field.metadata)
        }


ONLY_IN_WORLD = {
    name: mark.world
    for name, field in Settings.model_fields.items()
    for mark in field.metadata
    if isinstance(mark, OnlyIn)
}

RULE_SETTINGS = tuple(
    name for name, field in Settings.model_fields.items() if not any(isinstance(mark, Role) for mark in field.metadata)
)

SETTING_NAMES = (*Settings.model_fields, "users")
"""With the users' table, which a scenario keeps in its network."""


def overruled(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply changes to settings. A new total replaces the budget for each step, unless that is given with it."""
    replaces = changes.get("total_budget") is not None and settings.get("total_budget") is None
    return settings | ({"budget": None} if replaces else {}) | changes
