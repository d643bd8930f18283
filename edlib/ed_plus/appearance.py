"""ED+'s descriptors: some at points of each zone, and some of the whole cell. Nothing here is learnt."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edlib._fast.cell import (
    compass,
    directions,
    jets,
    level_shapes,
    means_and_spreads,
    spread_points,
    standardised,
    to_bytes,
    unmirror,
)
from edlib.ed_plus.zones import ZONES, blur, find_zones, fitted_to, grey_of, log_intensity, scaled

KINDS = {
    "colour": "brightness and colour at a point",
    "hue": "colour without brightness, so the same under a dimmer lamp (photographs only)",
    "contrast": "each channel relative to its own mean and spread in the image",
    "texture": "slope and curvature at three scales, whatever their strength",
    "grain": "slope and curvature at the two finest scales, with their strength",
    "patch": "the pattern within four pixels of a point, turned to face uphill",
    "form": "the same over most of the blob's radius, so the same at any magnification",
    "size": "sizes of the blob and of the image, and the share that the blob fills",
    "shape": "size, raggedness, elongation and pieces of the blob at five thresholds",
    "summary": "means and spreads of the colour and texture numbers in each zone",
    "rings": "how brightness and slope vary round rings about the blob's and the image's centres",
    "layout": "a thumbnail and its edges' directions: the only kind that knows which way is up",
}
MIXED_UNITS = ("size", "shape", "summary")  # their numbers must each be brought to one scale
_POINTS_PER_ZONE = 160  # so that a small nucleus counts as much as a wide background
_LARGEST_SIDE = 176  # a larger image is shrunk to this, which bounds the cost
_SCALES = (0.7, 1.4, 2.8)
_MID_GREY = 4.3  # as a log intensity
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)  # light, red−green, yellow−blue
_VIEW, _VIEW_RADIUS = 64, 10  # the blob is redrawn with this radius, in the middle of a square of this side
_THUMBNAIL = 32
_TURN = np.exp(2j * np.pi * np.arange(32) / 32)
_RINGS = np.outer(np.arange(0.05, 1, 0.1), _TURN).astype(np.complex64)
_WAVES = (_TURN[:, None] ** np.arange(8) / len(_TURN)).astype(np.complex64).view(np.float32)  # the first harmonics
_REACH = np.hypot(*np.mgrid[-2:2:40j, -2:2:40j]).astype(np.float32)  # the view's middle, in blob radii from its centre
_CORE, _SURROUND, _BOTH, _FADE = _REACH < 0.9, _REACH > 1.2, _REACH < 1.8, np.clip(8 - 4 * _REACH, 0, 1)
_THRESHOLDS = np.array([0.2, 0.35, 0.5, 0.65, 0.8])


class Description(NamedTuple):
    """One image's descriptors, side by side in the order of `parts`."""

    points: np.ndarray  # (d, points) uint8
    zones: np.ndarray  # each point's index in ZONES
    measures: np.ndarray  # (d,) float32


class Part(NamedTuple):
    """Where one descriptor lies in a `Description`. Separate stains each have a texture and a grain."""

    kind: str
    local: bool  # in `points`, and not `measures`
    span: slice


def describe(image: np.ndarray, true_colour: bool) -> Description:
    """Describe a uint8 image, (h, w) or (h, w, c).

    >>> describe(np.zeros((4, 5), np.uint8), False).points.shape
    (51, 20)
    """
    local, zones, whole = _descriptors(image, true_colour)
    measures = np.concatenate([values.ravel() for _, values in whole], dtype=np.float32)
    return Description(np.concatenate([values for _, values in local]), zones.astype(np.uint8), measures)


@cache
def parts(n_channels: int, true_colour: bool) -> tuple[Part, ...]:
    local, _, whole = _descriptors(np.zeros((1, 1, n_channels), np.uint8), true_colour)
    found = []
    for named in (local, whole):
        stops = np.cumsum([values.size for _, values in named]).tolist()
        for (kind, values), stop in zip(named, stops, strict=True):
            found.append(Part(kind, named is local, slice(stop - values.size, stop)))
    return tuple(found)


Named = list[tuple[str, np.ndarray]]


def _descriptors(image: np.ndarray, true_colour: bool) -> tuple[Named, np.ndarray, Named]:
    height, width = image.shape[:2]
    image = np.ascontiguousarray(image[..., 0] if image.shape[2:] == (1,) else image)
    if height * width > _LARGEST_SIDE**2:
        image = scaled(image, _LARGEST_SIDE / math.sqrt(height * width))
    grey = grey_of(image, true_colour)
    blob, zone_map = find_zones(grey)
    zones, rows, columns = spread_points(zone_map, len(ZONES), _POINTS_PER_ZONE)
    starts = np.searchsorted(zones, np.arange(len(ZONES)))
    cell = max(1, starts[-1])  # points before the far zone, which depends on how wide the crop is

    local = _colours(image, rows * grey.shape[1] + columns, cell, true_colour)
    for plane in [grey] if image.ndim == 2 or true_colour else [grey, *cv2.split(image)]:
        local += _textures(plane, rows, columns)
    summary = means_and_spreads(np.concatenate([values for _, values in local]), starts) / 16

    mean, spread = cv2.meanStdDev(grey[rows[:cell], columns[:cell]])
    standard = (grey - np.float32(mean.item())) * np.float32(1 / (spread.item() + 1))
    fine, coarse = blur(standard, _SCALES[0]), blur(standard, _SCALES[1])
    moments = cv2.moments(blob.view(np.uint8))
    zoom = _VIEW_RADIUS / max(math.sqrt(moments["m00"] / math.pi), 2)
    left, top = ((_VIEW - 1) / 2 - zoom * moments[name] / moments["m00"] for name in ("m10", "m01"))
    placing = np.array([[zoom, 0, left], [0, zoom, top]])
    view = cv2.warpAffine(fine if zoom > 0.7 else coarse, placing, (_VIEW, _VIEW), borderMode=cv2.BORDER_REPLICATE)
    smooth, y, x = blur(view, 0.8), rows.astype(np.float32), columns.astype(np.float32)
    local += [
        ("patch", _patches(fine, coarse, y, x, radius=2.0, floor=0.2)),
        ("form", _patches(smooth, blur(view, 2), y * zoom + top, x * zoom + left, radius=4.0, floor=0.5)),
    ]

    thumbnail = fitted_to(coarse if grey.size > (2 * _THUMBNAIL) ** 2 else standard, _THUMBNAIL, _THUMBNAIL)
    thumbnail = standardised(thumbnail.reshape(1, -1), thumbnail.size, 0.05).reshape(thumbnail.shape)
    slope = np.sqrt(cv2.Sobel(smooth, -1, 1, 0) ** 2 + cv2.Sobel(smooth, -1, 0, 1) ** 2)
    whole = [
        *_sizes(moments, grey.size, height, width),
        ("shape", _shapes(view)),
        ("summary", summary),
        ("summary", cv2.meanStdDev(coarse)[1] / (cv2.meanStdDev(standard)[1] + 0.01)),  # low for a blank or noise
        ("rings", _rings(smooth, 1.7 * _VIEW_RADIUS)),
        ("rings", _rings(slope, 1.7 * _VIEW_RADIUS)),
        ("rings", _rings(thumbnail, 0.4 * _THUMBNAIL)),
        ("layout", fitted_to(thumbnail, 8, 8)),
        ("layout", np.sqrt(fitted_to(blur(directions(thumbnail, 4), 0.8), 4, 4)) / 4),
    ]
    return local, zones, whole


def _colours(image: np.ndarray, pixels: np.ndarray, cell: int, true_colour: bool) -> Named:
    """Here and below, the gains spread the usual values over a byte."""
    values = blur(image, 0.8).reshape(image.shape[0] * image.shape[1], -1).take(pixels, axis=0)
    values = log_intensity(np.ascontiguousarray(values.T)) - np.float32(_MID_GREY)
    relative = standardised(values, cell, 0.005)
    if not true_colour:
        return [("colour", to_bytes(values, 80.0, 0.0)), ("contrast", to_bytes(relative, 35.0, 0.0))]
    values, relative = _OPPONENTS @ values, _OPPONENTS @ relative
    values[1:] *= 2  # colour varies less than brightness does
    relative[1:] *= 3
    named = [("colour", values, 80.0), ("hue", values[1:], 100.0), ("contrast", relative, 35.0)]
    return [(kind, to_bytes(numbers, gain, 0.0)) for kind, numbers, gain in named]


def _textures(plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Named:
    light = log_intensity(plane)
    values = np.vstack([jets(blur(light, sigma), sigma, rows, columns) for sigma in _SCALES])
    return [("texture", to_bytes(values, 120.0, 0.002)), ("grain", to_bytes(np.arcsinh(125 * values[:6]), 40.0, 0.0))]


def _sampled(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _patches(
    fine: np.ndarray, coarse: np.ndarray, y: np.ndarray, x: np.ndarray, radius: float, floor: float
) -> np.ndarray:
    """A point and its inner ring from `fine`, and its outer ring from `coarse`. `floor` keeps flat patches flat."""
    xs, ys = compass(coarse, y.clip(0, len(coarse) - 1), x.clip(0, coarse.shape[1] - 1), radius)
    values = np.vstack([_sampled(fine, xs[:9], ys[:9]), _sampled(coarse, xs[9:], ys[9:])])
    unmirror(values)
    return to_bytes(values, 200.0, floor)


def _sizes(moments: dict[str, float], n_pixels: int, height: int, width: int) -> Named:
    """The blob's apart from the image's, since a tighter crop changes only the second."""
    area, shrunk = moments["m00"], height * width / n_pixels
    mean = (moments["mu20"] + moments["mu02"]) / 2 / area + 0.1
    gap = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]) / area
    frame = [*np.log([height * width, *sorted([height, width]), area / n_pixels]), area / n_pixels]
    return [("size", np.log([area * shrunk, (mean - gap) * shrunk, (mean + gap) * shrunk])), ("size", np.array(frame))]


def _shapes(view: np.ndarray) -> np.ndarray:
    margin = (_VIEW - len(_REACH)) // 2
    middle = view[margin:-margin, margin:-margin]
    if middle[_CORE].mean() < middle[_SURROUND].mean():
        middle = -middle
    shades = np.sort(middle[_BOTH])
    ground, peak = shades[len(shades) // 6], shades[-len(shades) // 40]
    return level_shapes((middle - ground) / (peak - ground + 0.01) * _FADE, _THRESHOLDS)


def _rings(square: np.ndarray, radius: float) -> np.ndarray:
    """Each ring's mean, and the strengths of its harmonics, which turning the cell leaves alone."""
    centre = (len(square) - 1) / 2
    rings = _sampled(square, centre + radius * _RINGS.real, centre + radius * _RINGS.imag)
    waves = (rings @ _WAVES).view(np.complex64)
    return np.hstack([waves[:, :1].real / 2, np.sqrt(np.abs(waves[:, 1:]))])
