"""Cells on a page: small pictures with captions, which wrap to the reader's screen."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from html import escape

import cv2
import numpy as np
from IPython.display import display
from PIL import Image

from edlib.methods.base import Method
from edlib.preprocess.channels import to_grey
from edlib.preprocess.settings import Settings
from edlib.resize import resize

SIDE = 112  # pixels on the page
# Okabe and Ito's colours. Stains lie side by side and never overlap, so no reader has to tell two mixtures apart.
COLOURS = {
    "sky blue": (86, 180, 233),
    "orange": (230, 159, 0),
    "pink": (204, 121, 167),
    "yellow": (240, 228, 66),
    "green": (0, 158, 115),
    "vermilion": (213, 94, 0),
    "blue": (0, 114, 178),
}
_TINTS = np.array(list(COLOURS.values()))
_STAINS_IN_A_ROW = 4
_LONGEST_NAME = 48  # the whole name shows when the pointer rests on the picture
_STYLE = "font: .72rem/1.25 system-ui, sans-serif; overflow-wrap: anywhere; max-width: 100%"


def picture(image: np.ndarray, settings: Settings, side: int = SIDE) -> np.ndarray:
    """A preprocessed cell as RGB, fitted to a square. Separate stains get a smaller square each."""
    if image.ndim == 2 or settings.true_colour:
        return _fitted(np.atleast_3d(image), side) * np.ones(3, np.uint8)
    n = image.shape[2]
    columns = min(n, _STAINS_IN_A_ROW)
    stains = _fitted(image, side * 2 // (3 if n <= _STAINS_IN_A_ROW else 4))
    tiles = [(stains[..., [c]] * (_tint(c) / _tint(c).max())).astype(np.uint8) for c in range(n)]
    tiles += [np.full_like(tiles[0], 255)] * (-n % columns)
    return np.vstack([np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)])


def grey_picture(image: np.ndarray, colours: np.ndarray, opacity: float) -> np.ndarray:
    """A preprocessed cell in grey, fitted to a square, under a wash of RGB `colours`."""
    return _fitted(((1 - opacity) * to_grey(image)[..., None] + opacity * colours).astype(np.uint8), SIDE)


def channel_key(settings: Settings) -> str:
    """A sentence on how `picture` shows the channels, if they are separate stains."""
    if settings.channels == "grey" or settings.n_kept == 1 or settings.true_colour:
        return ""
    names = [settings.names[c] if settings.names else f"channel {c}" for c in settings.channels]
    shown = (f"{name} in {list(COLOURS)[index % len(COLOURS)]}" for index, name in enumerate(names))
    return f" Each cell's channels lie side by side: {', '.join(shown)}."


def sureness(confidence: float, method: Method) -> str:
    """A cell's confidence in a few words: a probability, or else its best score's lead."""
    return f"{confidence:.0%} sure" if method.gives_probabilities else f"lead {confidence:.1f}"


def gallery(cells: Iterable[tuple[np.ndarray, Sequence[object]]], *, caption: str = "", below: str = "") -> None:
    """Display RGB pictures, each with its lines of plain text. `caption` goes above them all."""
    parts, plain = [], [caption]
    for pixels, lines in cells:
        whole = ", ".join(map(str, lines))
        texts = [text if len(text) <= _LONGEST_NAME else f"…{text[-_LONGEST_NAME:]}" for text in map(str, lines)]
        Image.fromarray(pixels).save(jpeg := io.BytesIO(), format="jpeg", quality=85, subsampling=0)
        source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
        image = f'<img src="{source}" alt="{escape(whole)}" title="{escape(whole)}" style="display: block">'
        parts.append(
            f'<div style="width: {pixels.shape[1]}px; {_STYLE}">{image}{"<br>".join(map(escape, texts))}</div>'
        )
        plain.append(whole)
    row = f'<div style="display: flex; flex-wrap: wrap; gap: .6rem .5rem">{"".join(parts)}</div>'
    heading, foot = (f"<figcaption>{escape(text)}</figcaption>" * bool(text) for text in (caption, below))
    html = f'<figure class="tex2jax_ignore mathjax_ignore" style="margin: 1rem 0">{heading}{row}{foot}</figure>'
    display({"text/html": html, "text/plain": "\n".join([*plain, below])}, raw=True)


def largest_mistakes(counts: np.ndarray, most: int = 4) -> list[tuple[int, int]]:
    """The true and the predicted class of a confusion matrix's largest entries off its diagonal."""
    wrong = np.where(np.eye(len(counts), dtype=bool), 0, counts)
    return [divmod(int(at), len(counts)) for at in np.argsort(-wrong, None, "stable")[:most] if wrong.flat[at]]


def outlined(field: np.ndarray, mask: np.ndarray, classes: dict[int, int], side: int) -> np.ndarray:
    """A grey field as RGB, at most `side` across. Each object of a label mask is outlined, in white if it has no class.

    There may be more classes than colours, so each object also gets its class's number, counted from 1.
    """
    shown = _fitted(field[..., None], side, pad=False) * np.ones(3, np.uint8)
    rows, columns = (np.arange(new) * old // new for new, old in zip(shown.shape[:2], mask.shape, strict=True))
    labels, reach = mask[np.ix_(rows, columns)].astype(np.float64), np.ones((5, 5), np.uint8)
    ys, xs = np.nonzero((labels > 0) & (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, reach) > 0))
    for label in np.unique(owners := labels[ys, xs].astype(int)):
        y, x = ys[owners == label], xs[owners == label]
        shown[y, x] = colour = _tint(classes[label]).tolist() if label in classes else [255] * 3
        for ink, width in ((0, 0, 0), 3), (colour, 1):
            text = str(classes[label] + 1) if label in classes else ""
            cv2.putText(shown, text, (int(x[-1]), int(y[-1])), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, width, cv2.LINE_AA)
    return shown


def _tint(channel: int) -> np.ndarray:
    return _TINTS[channel % len(_TINTS)]


def _fitted(image: np.ndarray, side: int, *, pad: bool = True) -> np.ndarray:
    factor = side / max(image.shape[:2])
    height, width = (min(side, math.ceil(each * factor)) for each in image.shape[:2])
    fitted = np.atleast_3d(resize(np.ascontiguousarray(image), height, width, shrinking=factor < 1))
    margins = [((side - each) // 2, (side - each + 1) // 2) for each in (height, width)]
    return np.pad(fitted, [*margins, (0, 0)], constant_values=255) if pad else fitted
