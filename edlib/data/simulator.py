"""hep2-sim: simulated fluorescence images of HEp-2 nuclei in five staining patterns.

It has the shape of the paper's SNPHEp-2 experiment, so the study runs with nothing to download. Scores on
it say nothing about real cells.

The pixels must be the same everywhere, so only uniform random numbers and the operations that IEEE 754
rounds exactly (+ − × ÷ √) are used: no exp, no sin and no BLAS, whose last bits depend on the CPU.
"""

from typing import NamedTuple

import numpy as np

from edlib.data.dataset import Dataset

PATTERNS = ("centromere", "coarse_speckled", "fine_speckled", "homogeneous", "nucleolar")
SIZES = {"train": 450, "test": 493}
SPECIMENS = 8  # for each pattern on each side
SEED = 2
_FIELD = 256


class _Specimen(NamedTuple):
    """What the cells of one serum on one slide have in common."""

    pattern: str
    radius: float
    strength: float  # how clearly the pattern stands out from the diffuse stain
    grain: np.ndarray  # the pattern's texture, from which each cell takes a window
    chromatin: np.ndarray  # mottling that any serum shows
    defocus: int
    gain: float
    cytoplasm: float
    background: float
    noise: float


def simulate() -> Dataset:
    """Return 450 training and 493 test images, from different specimens."""
    images: list[np.ndarray] = []
    rows = []
    for s, (side, size) in enumerate(SIZES.items()):
        slots = np.array_split(np.arange(size), len(PATTERNS) * SPECIMENS)
        for number, slot in enumerate(slots):
            rng = np.random.Generator(np.random.PCG64([SEED, s, number]))
            # Three specimens in eight are weak, like the "intermediate" sera of real sets.
            specimen = _specimen(rng, PATTERNS[number % len(PATTERNS)], weak=number % 8 < 3)
            group = f"specimen-{s * len(slots) + number + 1:02}"
            for cell in range(len(slot)):
                images.append(_photograph(rng, specimen))
                rows.append((specimen.pattern, group, side, f"{side}/{specimen.pattern}/{group}-{cell + 1:02}"))
    labels, groups, split, paths = zip(*rows, strict=True)
    return Dataset(
        name="hep2-sim",
        title="Simulated HEp-2 cells",
        images=images,
        labels=np.array(labels),
        paths=list(paths),
        groups=np.array(groups),
        split=np.array(split),
        default_split="fixed",
        simulated=True,
        credit="Simulated by edlib. Each label is the pattern that the simulator drew; no cell is real.",
    )


def _specimen(rng: np.random.Generator, pattern: str, *, weak: bool) -> _Specimen:
    least, most = {"coarse_speckled": (4, 11), "fine_speckled": (1, 5)}.get(pattern, (2, 8))
    return _Specimen(
        pattern=pattern,
        radius=_between(rng, 26, 33),
        strength=_between(rng, 0.25, 0.8) if weak else _between(rng, 0.5, 1.2),
        grain=_texture(rng, int(_between(rng, least, most))),
        chromatin=_texture(rng, int(_between(rng, 6, 20))) * np.float32(_between(rng, 0.02, 0.09)),
        defocus=int(_between(rng, 1, 6)),
        gain=_between(rng, 14, 40) if weak else _between(rng, 60, 150),
        cytoplasm=_between(rng, 0.1, 0.45) if weak else _between(rng, 0.03, 0.25),
        background=_between(rng, 4, 16),
        noise=_between(rng, 0.3, 0.6),
    )


def _photograph(rng: np.random.Generator, specimen: _Specimen) -> np.ndarray:
    """One cell through the microscope: stain, blur, gain, then the camera's noise."""
    radius = specimen.radius * _between(rng, 0.88, 1.12)
    height, width = (int(2 * radius + _between(rng, 16, 26)) for _ in range(2))
    y = np.arange(height, dtype=np.float32)[:, None] - (height / 2 + _between(rng, -2, 2))
    x = np.arange(width, dtype=np.float32) - (width / 2 + _between(rng, -2, 2))
    stretch, shear = _between(rng, 0.87, 1.15), _between(rng, -0.25, 0.25)
    u, v = (x + shear * y) / (radius * stretch), y * (stretch / radius)
    # 0 at the centre of the nucleus and 1 on its slightly uneven rim.
    distance = np.sqrt(u * u + v * v) + u * v * (u * _between(rng, -0.15, 0.15) + v * _between(rng, -0.15, 0.15))

    nucleus = np.clip((1 - distance) * 12 + 0.5, 0, 1)
    stain = _stain(rng, specimen, u, v) * (1 + _window(rng, specimen.chromatin, u.shape))
    stain *= 1.15 - 0.3 * np.minimum(distance * distance, 1)  # a nucleus is thickest in the middle
    halo = np.clip(1.6 - 0.7 * distance + _between(rng, -0.3, 0.3) * u + _between(rng, -0.3, 0.3) * v, 0, 1)
    cytoplasm = specimen.cytoplasm * halo * (1 + 3 * _window(rng, specimen.chromatin, u.shape))

    light = _blur(nucleus * stain + (1 - nucleus) * cytoplasm, specimen.defocus + int(_between(rng, 0, 3)))
    light = np.maximum(light, 0) * (specimen.gain * _between(rng, 0.75, 1.25)) + specimen.background
    light += np.sqrt(light + 6) * specimen.noise * _noise(rng, light.shape)  # shot noise and read noise
    return np.clip(np.rint(light), 0, 255).astype(np.uint8)


def _stain(rng: np.random.Generator, specimen: _Specimen, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Where in the nucleus the antibody binds. The nucleus is the unit disc of (u, v)."""
    strength = specimen.strength * _between(rng, 0.7, 1.3)
    grain = _window(rng, specimen.grain, u.shape)
    if specimen.pattern == "centromere":  # a few dozen sharp dots
        dots = np.zeros_like(u)
        dots[rng.random(u.shape) < _between(rng, 0.008, 0.02)] = 1
        dots *= 0.3 + rng.random(u.shape, dtype=np.float32)
        return 0.45 + 0.03 * grain + 13 * strength * _blur(dots, 2)
    nucleoli = _nucleoli(rng, u, v)
    if specimen.pattern == "nucleolar":  # a few bright, clumpy bodies
        return 0.5 + 0.04 * grain + 0.9 * strength * nucleoli * (1 + 0.15 * grain)
    # The rest stain the whole nucleus and spare the nucleoli, some more than others.
    contrast, spared = {
        "homogeneous": (0.04, 0.25),
        "fine_speckled": (0.17, 0.45),
        "coarse_speckled": (0.27, 0.65),
    }[specimen.pattern]
    return 0.85 * (1 + contrast * strength * grain) * (1 - spared * _between(rng, 0.2, 1.2) * nucleoli)


def _nucleoli(rng: np.random.Generator, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    bodies = np.zeros_like(u)
    for _ in range(int(_between(rng, 1, 6))):
        du = (u - _between(rng, -0.55, 0.55)) / _between(rng, 0.1, 0.25)
        dv = (v - _between(rng, -0.55, 0.55)) / _between(rng, 0.1, 0.25)
        bodies = np.maximum(bodies, np.minimum(1.6 - du * du - dv * dv, 1))
    return bodies


def _texture(rng: np.random.Generator, passes: int) -> np.ndarray:
    """Blurred noise of unit variance; more passes give larger grains."""
    impulse = np.zeros((2 * passes + 3,) * 2)
    impulse[passes + 1, passes + 1] = 1
    # A binomial kernel's sum of squares is the centre of the kernel that is twice as wide.
    variance = float(_blur(impulse, 2 * passes)[passes + 1, passes + 1])
    return _blur(_noise(rng, (_FIELD, _FIELD)), passes) / float(np.sqrt(variance))


def _window(rng: np.random.Generator, field: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    top, left = (int(_between(rng, 8, _FIELD - side - 8)) for side in shape)
    return field[top : top + shape[0], left : left + shape[1]]


def _blur(image: np.ndarray, passes: int) -> np.ndarray:
    """Smooth with [1 2 1]/4 along both axes, ``passes`` times: nearly a Gaussian of variance passes/2."""
    image = np.pad(image, passes, mode="edge")
    for _ in range(2 * passes):
        image = image[1:] + image[:-1]
        image = (image[:, 1:] + image[:, :-1]) * 0.25
    return image


def _noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Nearly normal noise of unit variance, as a sum of three uniform numbers."""
    a, b, c = rng.random((3, *shape), dtype=np.float32)
    return (a + b + c - 1.5) * 2


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return low + (high - low) * rng.random()
