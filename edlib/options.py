"""The choices that define a method, with their defaults and limits."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from edlib.errors import InputError

MAX_K = 4096
MAX_WORDS = 600_000
MAX_TRAINING_IMAGES = 20_000  # the exact kernel holds 8 bytes for each pair of them
Init = Literal["uniform", "k-means++"]
Solver = Literal["fast", "sklearn"]


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):  # YAML reads `yes` and `off` as booleans, which Python would count as 1 and 0
        raise ValueError("Input should be a number")
    return value


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]


class Options(BaseModel):
    """See docs/parameters.md for what each one means."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    scale: Literal["auto"] | Annotated[Positive, Field(le=4)] = "auto"
    descriptor: Literal["dense", "keypoint"] = "dense"
    patch_size: Whole = Field(default=16, ge=4, le=256)
    step: Whole = Field(default=8, ge=1, le=256)
    k_min: Whole = Field(default=2, ge=2, le=MAX_K)
    k_max: Whole = Field(default=350, ge=2, le=MAX_K)
    k_step: Whole = Field(default=1, ge=1)
    solver: Solver = "fast"
    histogram: Literal["frequencies", "counts"] = "frequencies"
    mrs_fraction: Positive = Field(default=0.1, le=1)
    C: Literal["auto"] | Positive = 1.0
    inner_folds: Whole = Field(default=5, ge=2, le=20)
    atoms: Whole = Field(default=1024, ge=2, le=MAX_K)
    sparsity: Positive = Field(default=0.15, lt=1)
    scspm_samples: Whole = Field(default=200_000, ge=1)
    scspm_C: Positive = 5.0

    def ks(self, K: int) -> list[int]:
        """The paper's 𝒦 at the point K: every `k_step`-th size from `k_min`, and K itself.

        >>> Options(k_step=3).ks(10)
        [2, 5, 8, 10]
        """
        return [*range(self.k_min, K, self.k_step), K]

    @model_validator(mode="after")
    def _check_ks(self) -> Self:
        if self.k_min > self.k_max:
            raise ValueError(f"k_min: must be at most k_max ({self.k_max}), got {self.k_min}")
        if (words := sum(self.ks(self.k_max))) > MAX_WORDS:
            raise ValueError(f"k_max: {words:,} words in all pass the limit of {MAX_WORDS:,}; raise k_step")
        return self

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Build from `values`, or raise an InputError that names each bad key and what it allows."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        reasons: dict[str, list[str]] = {}
        for problem in error.errors():
            reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input should be ")
            if not problem["loc"]:
                return reason
            key = str(problem["loc"][0])
            if problem["type"] in ("extra_forbidden", "invalid_key"):
                hint = "".join(f" (did you mean {k}?)" for k in get_close_matches(key, cls.model_fields, 1))
                reasons[f"{key}: no such parameter{hint}. Allowed"] = [", ".join(cls.model_fields)]
            else:
                reasons.setdefault(f"{key}: got {problem['input']!r}. Allowed", []).append(reason)
        return "\n".join(f"{head}: {', or '.join(allowed)}" for head, allowed in reasons.items())
