"""ED+'s descriptors: colour and texture at points of each zone, and the sizes of the image and its blob.

None depends on which way up the cell lies.
"""

import cv2
import numpy as np

from edlib.ed_plus.first.zones import ZONES, blur, log_intensity, main_blob, zone_map

KINDS = {
    "colour": "brightness and colour at a point",
    "hue": "colour without brightness, so the same under a dimmer lamp (colour images only)",
    "contrast": "brightness and colour relative to the image's own mean and spread",
    "texture": "slope and curvature of brightness at three scales, whatever their strength",
    "grain": "slope and curvature of brightness at the two finest scales, with their strength",
    "size": "sizes of the image and of its main blob, and the share that the blob fills",
}
POINTS_PER_ZONE = 1000
_SCALES = (0.7, 1.4, 2.8)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]])  # light, red − green, yellow − blue


def describe(image: np.ndarray) -> dict[str, np.ndarray]:
    """Describe a uint8 image, (h, w) or (h, w, 3).

    "size" is a float32 vector. Each other kind is (points, d) uint8, and "zone" and "pixel" say where
    the points are: an index in ZONES, and one in the flattened image.

    >>> describe(np.zeros((4, 5), np.uint8))["texture"].shape
    (20, 9)
    """
    image = np.ascontiguousarray(image)
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    blob = main_blob(grey)
    zones = zone_map(blob).ravel()
    pixels = _sample(zones)
    local = _colours(image, pixels) | _textures(log_intensity(grey), pixels)
    return {
        **{kind: np.clip(np.rint(128 + values), 0, 255).astype(np.uint8) for kind, values in local.items()},
        "size": _sizes(blob),
        "zone": zones[pixels],
        "pixel": pixels.astype(np.min_scalar_type(grey.size)),
    }


def _sample(zones: np.ndarray) -> np.ndarray:
    """As many points from a small nucleus as from a wide background, where it has them."""
    rng = np.random.default_rng(0)
    members = (np.flatnonzero(zones == zone) for zone in range(len(ZONES)))
    return np.hstack([rng.choice(own, min(len(own), POINTS_PER_ZONE), replace=False) for own in members])


def _colours(image: np.ndarray, pixels: np.ndarray) -> dict[str, np.ndarray]:
    """The factors spread the usual values over ±128."""
    planes = 1 if image.ndim == 2 else 3
    values = log_intensity(blur(image.astype(np.float32), 0.8).reshape(-1, planes)[pixels]) - np.float64(4.3)
    if planes == 3:
        values = np.einsum("pc,oc->po", values, _OPPONENTS)
    kinds = {
        "colour": values * [80, 160, 160][:planes],
        "contrast": 35 * (values - values.mean(axis=0)) / (values.std(axis=0) + 0.005),
    }
    return kinds | {"hue": 200 * values[:, 1:]} if planes == 3 else kinds


def _textures(light: np.ndarray, pixels: np.ndarray) -> dict[str, np.ndarray]:
    """From the gradient's length and the Hessian's two eigenvalues at each scale."""
    row = light.shape[1] + 2
    at = pixels + 2 * (pixels // light.shape[1]) + row + 1  # the same pixels, once there is a border
    columns = []
    for sigma in _SCALES:
        smooth = cv2.copyMakeBorder(blur(light, sigma), 1, 1, 1, 1, cv2.BORDER_REFLECT).ravel()
        here, left, right, up, down = (smooth[at + step] for step in (0, -1, 1, -row, row))
        xx, yy = left + right - 2 * here, up + down - 2 * here
        xy = (smooth[at + row + 1] + smooth[at - row - 1] - smooth[at + row - 1] - smooth[at - row + 1]) / 4
        mean, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        slope = np.hypot(right - left, down - up) / 2
        columns += [sigma * slope, sigma**2 * (mean + gap), sigma**2 * (mean - gap)]
    jets = np.stack(columns, axis=1, dtype=np.float64)  # in float32, log1p rounds differently on each processor
    return {
        "texture": 120 * jets / (np.linalg.norm(jets, axis=1, keepdims=True) + 0.002),
        "grain": 40 * np.sign(jets[:, :6]) * np.log1p(np.abs(jets[:, :6]) / 0.004),
    }


def _sizes(blob: np.ndarray) -> np.ndarray:
    moments = cv2.moments(blob.view(np.uint8), binaryImage=True)
    area, share = moments["m00"], moments["m00"] / blob.size
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / area
    axes = np.linalg.eigvalsh(spread) + 0.1
    return np.hstack([np.log([blob.size, *sorted(blob.shape), area, *axes, share]), share], dtype=np.float32)
