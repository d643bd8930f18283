"""Sixteen 32-bit integers at once, for numba.

A CPU multiplies 16-bit integers twice as fast as floats, but numba does not find that instruction by itself.
The operations below spell it out in LLVM's portable vector language, which gives the same exact answer on
every processor. You can skip this file: `nearest.py` reads as plain Python given the docstrings.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

WIDTH = 16
intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which its own types do not allow
_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(_INT32, WIDTH)


class _Lanes(types.Type):
    """The numba type of WIDTH integers held in registers."""


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pick(builder: Any, vector: Any, places: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_VECTOR, list(places)))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pick(builder, builder.insert_element(_VECTOR(None), args[0], _INT32(0)), [0] * WIDTH)

    return _lanes(types.int32), build


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array.ravel()[start : start + WIDTH]` of a contiguous int32 array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4, typ=_VECTOR)

    return _lanes(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """`array.ravel()[start : start + WIDTH] = values`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, _lanes), build


@intrinsic
def add_products(_: Any, total: Any, a: Any, b: Any) -> Any:
    """`total + a0 * b0 + a1 * b1`, where each lane of `a` and of `b` holds two 16-bit integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves, widened = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(x, halves), widened) for x in args[1:]))
        pairs = builder.add(*(_pick(builder, products, range(half, 2 * WIDTH, 2)) for half in (0, 1)))
        return builder.add(args[0], pairs)

    return _lanes(_lanes, _lanes, _lanes), build


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a < b, then, otherwise)`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *args[:2]), *args[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), build
