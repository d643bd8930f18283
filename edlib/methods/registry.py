"""Every method by name, and the options that they take between them."""

from typing import Any

from pydantic import Field

from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.methods.dinov2 import DINOv2
from edlib.methods.ed_plus import EDPlus
from edlib.methods.outside import ADDRESS, load_object
from edlib.methods.paper import EDC, EDM, EDMRS, KMeans, KMeansPlusPlus, OneK, Pooled
from edlib.methods.scspm import ScSPM
from edlib.parameters import Whole

METHODS: dict[str, Method] = {
    "kmeans": KMeans(),
    "kmeans++": KMeansPlusPlus(),
    "pooled": Pooled(),
    "ed-m": EDM(),
    "ed-c": EDC(),
    "ed-mrs": EDMRS(),
    "scspm": ScSPM(),
}
PAPER_METHODS = tuple(METHODS)
METHODS |= {"ed-plus": EDPlus(), "one-k": OneK()}
OUR_METHODS = ("ed-plus", "one-k")
BASELINES: dict[str, Method] = {"dinov2": DINOv2(), "dinov2-size": DINOv2(with_size=True)}  # no model file holds one


class Options(ScSPM.Parameters, EDMRS.Parameters):
    """The parameters of all edlib's methods, side by side. See docs/parameters.md."""

    inner_folds: Whole = Field(default=5, ge=2, le=20)


def check_name(name: str) -> str:
    """Refuse what is neither a method's name nor the address of one. Nothing is loaded."""
    if name not in METHODS | BASELINES and not ADDRESS.fullmatch(name):
        raise ValueError(f"{', '.join(METHODS | BASELINES)}, or your own as FILE.py:NAME or MODULE:NAME")
    return name


def as_method(given: Any) -> Method:
    """A method from its name, its address, a `Method` or a scikit-learn classifier, or the class of either."""
    found = given
    if isinstance(given, str):
        try:
            found = (METHODS | BASELINES).get(check_name(given)) or load_object(given)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"method: got {given!r}. Allowed: {error}") from None
    try:
        found = found() if isinstance(found, type) else found
    except TypeError as error:
        raise InputError(f"method {given} cannot be made: {error}") from None
    if isinstance(found, Method):
        return found
    if not (hasattr(type(found), "fit") and hasattr(type(found), "predict")):
        raise InputError(
            f"method {given} has the type {type(found).__name__}. Allowed: a scikit-learn classifier or a Method"
        )
    from edlib.methods.estimator import Estimator  # predicting does not wait for scikit-learn

    return Estimator(found)
