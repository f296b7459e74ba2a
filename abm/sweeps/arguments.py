"""The arguments of a sweep, from `batch_run` or from a TOML file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from abm.errors import AbmError, explain


class Arguments(BaseModel, extra="forbid"):
    """All but the grid: see `batch_run`."""

    format: Literal[1] = 1
    iterations: int = Field(1, ge=1, le=10**9)
    seed: Any = 0
    workers: int | None = Field(None, ge=0)
    engine: Literal["auto", "mesa", "numba"] = "auto"
    redraw: bool = False
    by: Annotated[list[str], BeforeValidator(lambda by: [by] if isinstance(by, str) else by)] = []
    attribution: bool = False

    @classmethod
    def checked(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            raise AbmError(explain(error, cls.model_fields)) from None


class SweepFile(Arguments, strict=True):
    """Its paths are relative to the file."""

    parameters: dict[str, Any]
    agent_class: str | None = None
    out: str | None = None
