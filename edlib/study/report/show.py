"""What notebooks display. Each output reads well both in JupyterLab and on the report's pages."""

import base64
import io
import re
import string
import warnings
from html import escape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

PIXELS_PER_INCH = 100  # on the page; the PNG has twice as many, to be sharp on dense screens
_MOST_COLOURS = 30_000  # a figure with more is a photograph
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def figure(fig: Figure, *, caption: str, alt: str) -> None:
    """Display `fig` and close it. `caption` and `alt` are plain text: no markdown, maths or `literal`."""
    fig.set(dpi=2 * PIXELS_PER_INCH, facecolor="white")
    canvas, png = FigureCanvasAgg(fig), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a class name in a script that the font lacks
        fig.set_layout_engine(fig.get_layout_engine() or "tight")
        canvas.draw()
    plt.close(fig)
    image = _with_palette(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    image.save(png, format="png")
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


def html(markup: str) -> None:
    """Display HTML. Escape any text that came from a user first."""
    display({"text/html": markup, "text/plain": "(a table)"}, raw=True)


def folded_table(df: pd.DataFrame, summary: str) -> None:
    """Display `df` behind a line of plain text that opens it."""
    html(f'<details class="{_NO_MATHS}"><summary>{escape(summary)}</summary>{_table(df, None, False)[0]}</details>')


def literal(text: object) -> str:
    """Markdown that shows `text` as it is, on one line. It does not belong inside backticks or maths.

    >>> literal("a|b")
    'a&#124;b'
    """
    return "".join(map(_literal_character, " ".join(str(text).split())))


def table(
    df: pd.DataFrame, *, caption: str | None = None, index: bool = False, folded_after: int | None = None
) -> None:
    """Display the whole of `df`. Its cells and `caption` are plain text. Rows after `folded_after` start hidden."""
    markup, text = _table(df.iloc[:folded_after], caption, index)
    if folded_after and len(rest := df.iloc[folded_after:]):
        markup += f"<details><summary>{len(rest):,} more</summary>{_table(rest, None, index)[0]}</details>"
    display({"text/html": markup, "text/plain": text}, raw=True)


def _table(df: pd.DataFrame, caption: str | None, index: bool) -> tuple[str, str]:
    with pd.option_context("display.max_colwidth", None, "display.max_seq_items", None):
        markup = df.to_html(index=index, border=0, na_rep="–", classes=_NO_MATHS)
        text = df.to_string(index=index, na_rep="–")
    if caption:
        markup = markup.replace(">", f'><caption style="caption-side: top">{escape(caption)}</caption>', 1)
    return re.sub(r">\n\s*<", "><", markup), text  # the indents are most of a long table


def _literal_character(character: str) -> str:
    entity = f"&#{ord(character)};"
    if character in "$\\":  # MathJax sees through entities, but does not pair delimiters across elements
        return f"<span>{entity}</span>"
    return entity if character in string.punctuation else character


def _with_palette(image: Image.Image) -> Image.Image:
    """The image in 256 colours, which takes about half the bytes, unless the loss could be seen."""
    colours = sorted(image.getcolors(_MOST_COLOURS) or [], reverse=True)
    if not colours:
        return image
    counts, values = (np.array(column) for column in zip(*colours, strict=True))
    # Start from the commonest colour, and keep adding the one that is furthest off, counting how common it is. So the
    # white ground and each method's colour stay exact.
    chosen: list[int] = []
    nearest, error = np.zeros(len(values), np.uint8), np.full(len(values), 256)
    while len(chosen) < 256 and error.any():
        chosen.append(int((error * counts**0.25).argmax()))
        gap = np.abs(values - values[chosen[-1]]).max(axis=1)
        nearest[gap < error], error = len(chosen) - 1, np.minimum(gap, error)
    if np.average(error, weights=counts) >= 1 or error.max() > 32:
        return image
    entry_of = np.zeros(2**24, np.uint8)
    entry_of[values @ [1, 256, 65536]] = nearest
    indexed = Image.fromarray(entry_of[np.asarray(image.convert("RGBX")).view("<u4")[..., 0] & 0xFFFFFF])
    indexed.putpalette(values[chosen].astype(np.uint8).tobytes())
    return indexed
