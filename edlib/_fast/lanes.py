"""Several numbers at once, in a processor's vector registers, for numba.

numba keeps a row of running sums in memory, and uses half of a wide register. Lanes stay in whole registers. They
have +, −, *, / and abs, and each lane rounds as a single number would, so results are the same on every processor.
You can skip this file: the loops that use it read as plain Python given the docstrings.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, registry
from numba.extending import models, register_model

from edlib._fast.compiled import compiled

_, PROCESSOR, _features = registry.cpu_target.target_context.codegen().magic_tuple()
FEATURES = {name[1:] for name in _features.split(",") if name.startswith("+")}

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which its own types do not allow
_LINE = 64  # bytes in a line of the processor's cache


class Lanes(types.Type):
    """The numba type of `width` numbers held in registers."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width, self.is_float = dtype, width, isinstance(dtype, types.Float)
        super().__init__(f"lanes({dtype}, {width})")


@register_model(Lanes)
def _model(manager: Any, kind: Lanes) -> Any:
    return models.PrimitiveModel(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.width))


def pick(builder: Any, places: Sequence[int], *vectors: Any) -> Any:
    """`np.concatenate(vectors)[places]`, for one LLVM vector or two."""
    return builder.shuffle_vector(vectors[0], vectors[-1], ir.VectorType(ir.IntType(32), len(places))(list(places)))


def call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Use one of LLVM's own intrinsics."""
    kind = ir.FunctionType(returns, [each.type for each in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _suffix(kind: Lanes) -> str:
    return f"v{kind.width}{'f' if kind.is_float else 'i'}{kind.dtype.bitwidth}"


@intrinsic(prefer_literal=True)
def repeat(_: Any, value: Any, width: Any) -> Any:
    """`value` in each of `width` lanes. Every `width` must be a constant."""
    return _repeat(Lanes(types.unliteral(value), width.literal_value), width)


@intrinsic
def _like(_: Any, value: Any, others: Any) -> Any:
    """`np.full_like(others, value)`."""
    return _repeat(others, others)


def _repeat(kind: Lanes, second: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(context.get_value_type(kind)(None), args[0], ir.IntType(32)(0))
        return pick(builder, [0] * kind.width, first)

    return kind(kind.dtype, second), build


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """`array.ravel()[start : start + width]` of a contiguous array."""
    kind = Lanes(array.dtype, width.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(kind)
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1, typ=vector)

    return (kind(array, types.intp, width), build) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """`array.ravel()[start : start + width] = values`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=1)

    return (
        (types.void(array, types.intp, values), build) if (array.layout, array.dtype) == ("C", values.dtype) else None
    )


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing `array.ravel()[index]` into the processor's cache. An index past the end is harmless."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], ir.IntType(8))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 3, 1)))  # read, keep, data

    return types.void(array, types.intp), build


@intrinsic
def widen(_: Any, values: Any, dtype: Any) -> Any:
    """`values.astype(dtype)`, from floats or unsigned integers to wider ones."""
    kind = Lanes(dtype.dtype, values.width)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return (builder.fpext if kind.is_float else builder.zext)(args[0], context.get_value_type(kind))

    return kind(values, dtype), build


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a < b, then, otherwise)`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select((builder.fcmp_ordered if a.is_float else builder.icmp_signed)("<", *args[:2]), *args[2:])

    return then(a, a, then, then), build


@intrinsic
def least(_: Any, values: Any) -> Any:
    """`values.min()`, for signed integers or for floats that are not NaN."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.{'f' if values.is_float else 's'}min.{_suffix(values)}"
        smallest = call(builder, name, args[0].type.element, args[0])
        if values.is_float:
            smallest.fastmath.add("nnan")
        return smallest

    return values.dtype(values), build


@extending.type_callable(abs)
def _type_abs(context: Any) -> Any:
    return lambda values: values if isinstance(values, Lanes) and values.is_float else None


@extending.lower_builtin(abs, Lanes)
def _abs(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return call(builder, f"llvm.fabs.{_suffix(signature.return_type)}", args[0].type, args[0])


def _define(operation: Callable[[Any, Any], Any], of_integers: str, of_floats: str) -> None:
    @extending.type_callable(operation)
    def infer(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Lanes) and a == b else None

    @extending.lower_builtin(operation, Lanes, Lanes)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, of_floats if signature.return_type.is_float else of_integers)(*args)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")


@compiled
def keep_lower(best: tuple[Any, Any], scores: Any, names: Any) -> tuple[Any, Any]:
    """A running minimum and its name in each lane. A tie or a NaN leaves `best` as it is."""
    return where_less(scores, best[0], scores, best[0]), where_less(scores, best[0], names, best[1])


@compiled
def first_lowest(best: tuple[Any, Any]) -> Any:
    """The least name among the lanes that hold the lowest minimum of `keep_lower`."""
    lowest, names = best
    return least(where_less(_like(least(lowest), lowest), lowest, _like(2**31 - 1, names), names))


@compiled
def aligned(size: int, dtype: Any) -> np.ndarray:
    """`np.empty` that starts on a line of the cache: a load across two lines takes twice as long."""
    spare = np.empty(size + _LINE, dtype)
    start = -np.intp(spare.ctypes.data) % _LINE // spare.itemsize
    return spare[start : start + size]
