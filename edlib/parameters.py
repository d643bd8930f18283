"""The base of every set of parameters: typed, bounded, and explained when they are wrong."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from edlib.errors import InputError


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):  # YAML reads `yes` and `off` as booleans, which Python would count as 1 and 0
        raise ValueError("Input should be a number")
    return value


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]


class Checked(BaseModel):
    """Values that cannot change once they have been checked."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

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
