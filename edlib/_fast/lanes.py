"""WIDTH 32-bit integers at once, for numba.

A CPU multiplies small integers two to four times as fast as floats, but numba does not find those instructions
by itself. The operations below spell them out in LLVM's vector language, and are exact on every processor.
You can skip this file: `nearest.py` reads as plain Python given the docstrings.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, registry
from numba.extending import models, register_model

# With AVX-512 VNNI a lane holds four bytes; elsewhere two 16-bit integers, whose products cannot saturate.
_HAS_VNNI = "+avx512vnni" in registry.cpu_target.target_context.codegen().magic_tuple()[2]
PER_LANE, Unsigned, Signed = (4, np.uint8, np.int8) if _HAS_VNNI else (2, np.int16, np.int16)
WIDTH = 32 if _HAS_VNNI else 16  # two registers, to have eight sums under way in `search`

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which its own types do not allow
_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(_INT32, WIDTH)


class _Lanes(types.Type):
    """The numba type of WIDTH integers held in registers."""


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pick(builder: Any, places: Sequence[int], *vectors: Any) -> Any:
    """`np.concatenate(vectors)[places]`, for one vector or two."""
    return builder.shuffle_vector(vectors[0], vectors[-1], ir.VectorType(_INT32, len(places))(list(places)))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pick(builder, [0] * WIDTH, builder.insert_element(_VECTOR(None), args[0], _INT32(0)))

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
    """`total` plus the dot product, in each lane, of PER_LANE `Unsigned` in `a` and PER_LANE `Signed` in `b`."""

    def of_shorts(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shorts, widened = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(x, shorts), widened) for x in args[1:]))
        pairs = builder.add(*(_pick(builder, range(half, 2 * WIDTH, 2), products) for half in (0, 1)))
        return builder.add(args[0], pairs)

    def of_bytes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        register = ir.VectorType(_INT32, 16)
        kind = ir.FunctionType(register, [register] * 3)
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")
        halves = [builder.call(instruction, [_pick(builder, range(i, i + 16), x) for x in args]) for i in (0, 16)]
        return _pick(builder, range(WIDTH), *halves)

    return _lanes(_lanes, _lanes, _lanes), of_bytes if _HAS_VNNI else of_shorts


@intrinsic
def add_twice(_: Any, a: Any, b: Any) -> Any:
    """`a + 2 * b`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.add(args[0], builder.add(args[1], args[1]))

    return _lanes(_lanes, _lanes), build


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a < b, then, otherwise)`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *args[:2]), *args[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), build
