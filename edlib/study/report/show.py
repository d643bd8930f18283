"""What notebooks display. Each output reads well both in JupyterLab and on the report's pages."""

import base64
import io
import string
import warnings
from html import escape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

PIXELS_PER_INCH = 100  # on the page; the PNG has twice as many, to be sharp on dense screens
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def figure(fig: Figure, *, caption: str, alt: str) -> None:
    """Display `fig` and close it. `caption` and `alt` are plain text: no markdown, maths or `literal`."""
    drawn, png = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a class name in a script that the font lacks
        fig.savefig(drawn, format="png", dpi=2 * PIXELS_PER_INCH, bbox_inches="tight", facecolor="white")
    plt.close(fig)
    image = _with_palette(Image.open(drawn).convert("RGB"))
    image.save(png, format="png", optimize=True)
    display(
        {"image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": alt},
        metadata={"image/png": {"alt": alt, "width": image.width // 2}, "caption": caption},
        raw=True,
    )
    # JupyterLab ignores a caption in the metadata.
    display(
        {"text/html": f'<p class="{_NO_MATHS}"><em>{escape(caption)}</em></p>', "text/plain": caption},
        metadata={"edlib": {"jupyter_only": True}},
        raw=True,
    )


def say(markdown_text: str) -> None:
    """Display computed prose. Pass any text that came from a user through `literal` first."""
    display({"text/markdown": markdown_text, "text/plain": markdown_text}, raw=True)


def literal(text: object) -> str:
    """Markdown that shows `text` as it is, on one line. It does not belong inside backticks or maths.

    >>> literal("a|b")
    'a&#124;b'
    """
    return "".join(map(_literal_character, " ".join(str(text).split())))


def table(df: pd.DataFrame, *, caption: str | None = None, index: bool = False) -> None:
    """Display the whole of `df`. Its cells and `caption` are plain text."""
    with pd.option_context("display.max_colwidth", None, "display.max_seq_items", None):
        html = df.to_html(index=index, border=0, na_rep="–", classes=_NO_MATHS)
        text = df.to_string(index=index, na_rep="–")
    if caption:
        html = html.replace(">", f'><caption style="caption-side: top">{escape(caption)}</caption>', 1)
    display({"text/html": html, "text/plain": text}, raw=True)


def _literal_character(character: str) -> str:
    entity = f"&#{ord(character)};"
    if character in "$\\":  # MathJax sees through entities, but does not pair delimiters across elements
        return f"<span>{entity}</span>"
    return entity if character in string.punctuation else character


def _with_palette(image: Image.Image) -> Image.Image:
    """The image in 256 colours, which takes about half the bytes, unless the loss could be seen."""
    indexed = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    pixels, entries = np.asarray(image).reshape(-1, 3), np.asarray(indexed).ravel()
    # Each entry takes its commonest colour, so that the white ground and a method's colour stay exact.
    _, first, counts = np.unique(pixels @ [65536, 256, 1], return_index=True, return_counts=True)
    palette = np.zeros((256, 3), np.uint8)
    for pixel in first[np.argsort(counts, kind="stable")]:
        palette[entries[pixel]] = pixels[pixel]
    indexed.putpalette(palette.tobytes())
    error = np.abs(palette[entries].astype(np.int16) - pixels)
    return indexed if error.mean() < 1 and error.max() <= 32 else image
