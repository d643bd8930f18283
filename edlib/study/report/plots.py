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
from edlib.study.statistics import baseline_of, curves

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


def in_fig1(results: Results) -> list[str]:
    """Our own methods are drawn only when no others were run."""
    return [method for method in results.methods if method not in OUR_METHODS] or results.methods


def banded(methods: list[str], baseline: str) -> str:
    """The one method whose gain has its interval drawn. All the bands together would hide the curves."""
    return max((method for method in methods if method != baseline), key=lambda method: method == "ed-m")


def fig1(results: Results) -> Figure:
    """For each dataset, accuracy against K. Where there are several methods, their paired gains lie beneath."""
    parts, methods = results.by_dataset(), in_fig1(results)
    columns, panels = min(3, len(parts)), 1 + (len(methods) > 1)
    rows = -(-len(parts) // columns)
    figure, axes = canvas(max(7, 4.8 * columns), 0.6 + (1.2 + 2.2 * panels) * rows, rows * panels, columns)
    stacks = np.reshape(axes, (rows, panels, columns)).transpose(0, 2, 1).reshape(-1, panels)
    for (top, *below), part in zip(stacks, parts, strict=False):
        table, data, baseline = curves(part), part.datasets[0], baseline_of(part)
        of = {method: table[table.method == method] for method in methods}
        for method in methods:
            _curve(top, of[method], "accuracy", results.how(method), band=len(methods) == 1)
        top.set_title(data.title, loc="left", **PLAIN)
        top.set_ylabel("accuracy (%)")
        _paper_axis(top, len(set(data.labels)))
        for ax in below:
            others = [method for method in methods if method != baseline]
            for method in others:
                _curve(ax, of[method], "gain", results.how(method), band=method == banded(methods, baseline))
            ax.axhline(0, color=results.how(baseline).colour, linewidth=1)
            ax.set_ylabel(f"points over {shorten(results.how(baseline).title)}", **PLAIN)
            ax.sharex(top)
        last = (below or [top])[0]
        if any(results.how(method).has_k for method in methods):
            last.set_xlabel("K (words in the largest dictionary)")
        else:
            last.set(xlabel="there is no K", xticks=[])
    for ax in stacks[len(parts) :].ravel():
        ax.remove()
    _legend(figure, [results.how(name) for name in methods], loc="outside lower center", ncols=4 * columns)
    return figure


def _curve(ax: Any, rows: pd.DataFrame, column: str, method: Method, band: bool) -> None:
    mean, low, high = (100 * rows[f"{column}{end}"].to_numpy(float) for end in ("", "_low", "_high"))
    line, wash = {"color": method.colour, "linestyle": method.line}, {"color": method.colour, "alpha": 0.15, "lw": 0}
    band &= bool(np.isfinite(low).all())
    if rows.k.isna().all():
        ax.axhline(mean[0], **line)
        if band:
            ax.axhspan(low[0], high[0], **wash)
    else:
        ax.plot(ks := rows.k.to_numpy(int), mean, marker="o" if len(mean) < 4 else "", **line)
        if band:
            ax.fill_between(ks, low, high, **wash)


def _legend(holder: Any, methods: Sequence[Method], **placement: Any) -> None:
    lines = [Line2D([], [], color=method.colour, linestyle=method.line) for method in methods]
    for text in holder.legend(lines, [shorten(each.title) for each in methods], frameon=False, **placement).get_texts():
        text.set(**PLAIN)


def _paper_axis(ax: Any, n_classes: int) -> None:
    both_ways = lambda a: 100 - 2 * (100 - a) / n_classes, lambda p: 100 - (100 - p) * n_classes / 2
    ax.secondary_yaxis("right", both_ways).set_ylabel("one-vs-rest accuracy (%)")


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
