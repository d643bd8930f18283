"""The figures of the review and counts pages."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn.manifold import TSNE

from edlib.study.report.gallery import COLOURS
from edlib.study.report.plots import PLAIN, canvas, shorten

MOST_MAPPED = 1500
_PALETTE = ["#{:02X}{:02X}{:02X}".format(*colour) for colour in COLOURS.values()]
_MARKERS = "o^X"
_HATCHES = ("", "///", "...")
MOST_STYLES = len(_PALETTE) * len(_MARKERS)


def map_of(vectors: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the cells, with the rare classes whole, and a place for each near those that it resembles."""
    rng = np.random.default_rng(0)
    rank = pd.Series(rng.random(len(y))).groupby(y).rank().to_numpy()
    cells = np.sort(np.argsort(rank, kind="stable")[:MOST_MAPPED])
    tsne = TSNE(perplexity=min(30, (len(cells) - 1) / 3), max_iter=500, init="random", random_state=0, angle=0.8)
    return cells, tsne.fit_transform(vectors[cells])


def scatter(places: np.ndarray, names: np.ndarray) -> Figure:
    """The map, with a colour and shape for each of the commonest names, and grey for the rest."""
    figure, ax = canvas(6.4, 5.6)
    order = pd.Series(names).value_counts().index
    styled = sorted(order[:MOST_STYLES])
    size = np.clip(20_000 / len(places), 14, 60)
    handles = [
        ax.scatter(
            *places[names == name].T, size, color=_PALETTE[i % len(_PALETTE)], marker=_MARKERS[i // len(_PALETTE)], lw=0
        )
        for i, name in enumerate(styled)
    ]
    if len(order) > MOST_STYLES:
        handles.append(ax.scatter(*places[~np.isin(names, styled)].T, size, color="#CCCCCC", lw=0, zorder=0))
        styled.append(f"{len(order) - MOST_STYLES:,} others")
    ax.set_axis_off()
    _legend(figure, handles, styled)
    return figure


def curve(x: np.ndarray, y: np.ndarray, label: str, *, marker: str = "") -> Figure:
    figure, ax = canvas(5.6, 3)
    ax.plot(x, 100 * y, color="#0072B2", marker=marker)
    ax.set(xlabel=label, ylabel="accuracy (%)")
    return figure


def shares(counts: pd.DataFrame, unfamiliar: pd.Series) -> Figure:
    """A bar for each row, divided among the classes and the unfamiliar cells."""
    figure, ax = canvas(6.4, 1.5 + 0.28 * len(counts) + 0.08 * counts.shape[1])
    parts = 100 * np.column_stack([counts, unfamiliar]) / (counts.sum(axis=1) + unfamiliar).to_numpy()[:, None]
    styles = [
        (_PALETTE[i % len(_PALETTE)], _HATCHES[i // len(_PALETTE) % len(_HATCHES)]) for i in range(counts.shape[1])
    ]
    styles.append(("#CCCCCC", ""))
    for part, end, (colour, hatch) in zip(parts.T, parts.cumsum(axis=1).T, styles, strict=True):
        ax.barh(range(len(counts)), part, left=end - part, color=colour, hatch=hatch, edgecolor="white", lw=0.5)
    ax.set_yticks(range(len(counts)), map(shorten, counts.index), **PLAIN)
    ax.set(xlabel="share of the cells (%)", xlim=(0, 100), ylim=(len(counts) - 0.4, -0.6))
    patches = [Patch(facecolor=colour, hatch=hatch, edgecolor="white") for colour, hatch in styles]
    _legend(figure, patches, [*counts.columns, "unfamiliar"])
    return figure


def _legend(figure: Figure, handles: list, names: Sequence[object]) -> None:
    texts = list(map(shorten, names))
    columns = int(np.clip(70 // (max(map(len, texts)) + 6), 1, 5))
    for text in figure.legend(
        handles, texts, loc="outside lower center", ncols=columns, frameon=False, markerscale=1.8
    ).get_texts():
        text.set(**PLAIN)
