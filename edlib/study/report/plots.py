"""Figures of results. Each function returns a matplotlib Figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from edlib.methods.base import Method
from edlib.methods.registry import OUR_METHODS
from edlib.study.results import Results

MOST_NAMED = 60  # classes on an axis
PLAIN = {"parse_math": False}  # for users' text, where $ is only a dollar


def canvas(
    width: float = 7, height: float = 3.8, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    """A figure in the reports' style, and its axes: one, or a flat array."""
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="#EEEEEE")
        ax.set_axisbelow(True)
    return figure, axes[0] if len(axes) == 1 else axes


def fig1(results: Results) -> Figure:
    """Accuracy against K, a panel for each dataset. Our own methods are drawn only when no others were run."""
    datasets = results.datasets
    methods = [method for method in results.methods if method not in OUR_METHODS] or results.methods
    columns = min(3, len(datasets))
    rows = -(-len(datasets) // columns)
    figure, axes = canvas(max(7, 4.8 * columns), 0.6 + 3.8 * rows, rows, columns)
    axes = np.ravel(axes)
    for ax, data in zip(axes, datasets, strict=False):
        table = results.of(data.name).rows
        draw = _curve if table.k[table.method.isin(methods)].notna().any() else _repeats
        for method in methods:
            draw(ax, table[table.method == method], results.how(method))
        ax.set_ylabel("accuracy (%)")
        ax.set_title(data.title, loc="left", **PLAIN)
        _paper_axis(ax, len(set(data.labels)))
    for ax in axes[len(datasets) :]:
        ax.remove()
    _legend(figure, [results.how(name) for name in methods], loc="outside lower center", ncols=4 * columns)
    return figure


def _legend(holder: Any, methods: Sequence[Method], **placement: Any) -> None:
    lines = [Line2D([], [], color=method.colour, linestyle=method.line) for method in methods]
    for text in holder.legend(lines, [shorten(each.title) for each in methods], frameon=False, **placement).get_texts():
        text.set(**PLAIN)


def _curve(ax: Any, rows: pd.DataFrame, method: Method) -> None:
    colour, line = method.colour, method.line
    scores = (100 * rows.accuracy).groupby(rows.k, dropna=False)
    mean, error = scores.mean().to_numpy(), scores.sem().fillna(0).to_numpy()
    ax.set_xlabel("K (words in the largest dictionary)")
    band = {"color": colour, "alpha": 0.13, "linewidth": 0}
    if rows.k.isna().all():
        ax.axhline(mean[0], color=colour, linestyle=line)
        ax.axhspan(mean[0] - error[0], mean[0] + error[0], **band)
    else:
        ks, marker = np.unique(rows.k.to_numpy(int)), "o" if len(mean) < 4 else ""
        ax.plot(ks, mean, color=colour, linestyle=line, marker=marker)
        ax.fill_between(ks, mean - error, mean + error, **band)


def _repeats(ax: Any, rows: pd.DataFrame, method: Method) -> None:
    """With no K to plot against, the repeats are laid along the level line."""
    _curve(ax, rows, method)
    ax.plot(rows["repeat"], 100 * rows.accuracy, "o", color=method.colour)
    ax.set_xlabel("repeat (there is no K)")
    ax.locator_params("x", integer=True)


def _paper_axis(ax: Any, n_classes: int) -> None:
    both_ways = lambda a: 100 - 2 * (100 - a) / n_classes, lambda p: 100 - (100 - p) * n_classes / 2
    ax.secondary_yaxis("right", both_ways).set_ylabel("the paper's accuracy (%)")


def bars(values: pd.Series, label: str, colour: str | Sequence[str] = "#666666", form: str = "{:.2f}") -> Figure:
    """Labelled horizontal bars, in the order given."""
    figure, ax = canvas(6.5, 0.9 + 0.3 * len(values))
    ax.bar_label(ax.barh(range(len(values)), values, color=colour), fmt=form, padding=3)
    ax.set_yticks(range(len(values)), [shorten(name) for name in values.index], **PLAIN)
    ax.set_xlabel(label)
    ax.margins(x=0.12)
    ax.invert_yaxis()
    return figure


def shorten(name: object) -> str:
    text = str(name)
    return text if len(text) <= 34 else f"{text[:16]}…{text[-16:]}"


def confusion(counts: pd.DataFrame) -> Figure:
    """Each row as percentages of its true class."""
    import seaborn as sns  # it takes half a second, which most pages need not wait for

    shares = 100 * counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    side, key = min(12, 3 + 0.35 * len(counts)), {"label": "share of the true class (%)", "shrink": 0.7}
    figure, ax = canvas(side + 1.2, side)
    shown = {"cmap": "Blues", "vmin": 0, "vmax": 100, "annot": len(counts) <= 20, "fmt": ".0f", "square": True}
    sns.heatmap(shares.to_numpy(), cbar_kws=key, ax=ax, **shown)
    if len(counts) <= MOST_NAMED:
        places, names = np.arange(len(counts)) + 0.5, [shorten(name) for name in counts.index]
        ax.set_xticks(places, names, rotation=40, ha="right", **PLAIN)
        ax.set_yticks(places, names, rotation=0, **PLAIN)
    ax.set(xlabel="predicted class", ylabel="true class")
    return figure


def sweep(table: pd.DataFrame, parameter: str, runs: Results) -> Figure:
    """Each run's accuracy against one swept parameter, with a line through each method's means."""
    import seaborn as sns

    groups, methods = list(table.groupby("dataset", sort=False)), {name: runs.how(name) for name in runs.methods}
    figure, axes = canvas(7, 0.5 + 3 * len(groups), len(groups))
    values = list(dict.fromkeys(table[parameter]))
    for ax, (name, rows) in zip(np.ravel(axes), groups, strict=True):
        x, y = rows[parameter].map(values.index), 100 * rows.validated_accuracy
        shared = {"x": x, "y": y, "hue": rows.method, "hue_order": list(methods), "legend": False, "ax": ax}
        shared["palette"] = [method.colour for method in methods.values()]
        sns.scatterplot(**shared, alpha=0.6)
        sns.pointplot(
            **shared,
            native_scale=True,
            errorbar=None,
            markers="",
            linewidth=1.5,
            linestyles=[each.line for each in methods.values()],
        )
        ax.set_xticks(range(len(values)), map(shorten, values), **PLAIN)
        ax.set(xlabel=parameter, ylabel="accuracy (%)")
        ax.set_title(f"{name} (simulated)" if rows.simulated.any() else name, loc="left", **PLAIN)
        _legend(ax, list(methods.values()), loc="center left", bbox_to_anchor=(1, 0.5))
    return figure
