"""Dot products of small integers, by the best instruction that the processor has.

They are two to four times as fast as those of floats, but numba does not find them by itself. A lane of 32 bits
holds PER_LANE numbers: four bytes where one instruction multiplies and adds those, and otherwise two 16-bit integers.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from edlib._fast.lanes import FEATURES, PROCESSOR, call, intrinsic, pick

# LLVM's feature, the instruction, the lanes in its register, and the type of its second factor.
_BYTE_PRODUCTS = [
    ("avx512vnni", "llvm.x86.avx512.vpdpbusd.512", 16, np.int8),
    ("avxvnni", "llvm.x86.avx512.vpdpbusd.256", 8, np.int8),
    ("dotprod", "llvm.aarch64.neon.udot.v4i32.v16i8", 4, np.uint8),
]
_HAS = FEATURES | ({"dotprod"} if PROCESSOR.startswith("apple-m") else set())  # macOS may list no features
_FEATURE, _INSTRUCTION, _LANES, _Weight = next((row for row in _BYTE_PRODUCTS if row[0] in _HAS), ("", "", 8, np.int16))

Coordinate: Any = np.uint8 if _FEATURE else np.int16
Weight: Any = _Weight
PER_LANE = 4 if _FEATURE else 2
TILE = 64 if _LANES == 16 else 16  # points searched side by side: their sums for four words fill half the registers
HAS_ONLY_PAIRS = not _FEATURE and "avx2" in FEATURES  # see `pair_products`
INSTRUCTIONS = _FEATURE or ("avx2" if HAS_ONLY_PAIRS else "generic")


def _view(builder: Any, vector: Any, bits: int) -> Any:
    count = vector.type.count * vector.type.element.width // bits
    return builder.bitcast(vector, ir.VectorType(ir.IntType(bits), count))


def _registers(builder: Any, vector: Any, lanes: int) -> list[Any]:
    return [pick(builder, range(first, first + lanes), vector) for first in range(0, vector.type.count, lanes)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        parts = [pick(builder, range(2 * a.type.count), a, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@intrinsic
def add_products(_: Any, total: Any, a: Any, b: Any) -> Any:
    """`total` plus the dot product, in each lane, of PER_LANE `Coordinate` in `a` and PER_LANE `Weight` in `b`."""

    def of_shorts(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        widened = ir.VectorType(ir.IntType(32), 2 * total.width)
        products = builder.mul(*(builder.sext(_view(builder, x, 16), widened) for x in args[1:]))
        pairs = builder.add(*(pick(builder, range(half, widened.count, 2), products) for half in (0, 1)))
        return builder.add(args[0], pairs)

    def of_bytes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = 8 if _FEATURE == "dotprod" else 32  # LLVM before 22 declares x86's bytes as 32-bit lanes
        sums = [
            call(builder, _INSTRUCTION, so_far.type, so_far, *(_view(builder, x, bits) for x in factors))
            for so_far, *factors in zip(*(_registers(builder, x, _LANES) for x in args), strict=True)
        ]
        return _joined(builder, sums)

    return total(total, total, total), of_bytes if _FEATURE else of_shorts


@intrinsic
def add_halves(_: Any, a: Any, b: Any) -> Any:
    """`a + b`, with each lane taken as two 16-bit integers that wrap round."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.add(*(_view(builder, x, 16) for x in args)), args[0].type)

    return a(a, a), build


@intrinsic
def pair_products(_: Any, a: Any, b: Any) -> Any:
    """AVX2 only. In each half of a lane, two unsigned bytes of `a` dot two signed bytes of `b`, clipped to 16 bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shorts = ir.VectorType(ir.IntType(16), 16)
        products = [
            call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *(_view(builder, x, 8) for x in factors))
            for factors in zip(*(_registers(builder, x, 8) for x in args), strict=True)
        ]
        return _view(builder, _joined(builder, products), 32)

    return a(a, a), build
