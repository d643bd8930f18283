"""Figures that set many intervals side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from edlib.study.analyses import audit, claims
from edlib.study.report import show
from edlib.study.report.plots import PLAIN, canvas, shorten
from edlib.study.results import Results
from edlib.study.statistics import Estimate, across, gain


def _draw(ax: Any, heights: Any, estimates: Sequence[Estimate], marker: str = "o", **style: Any) -> None:
    mean, low, high = np.transpose([each[:3] for each in estimates])
    reach = np.nan_to_num([mean - low, high - mean], posinf=0)
    ax.errorbar(mean, heights, xerr=reach, fmt=marker, **style)


def forest(results: Results) -> Figure:
    """ED-M's gain over k-means++ on each dataset that counts, with the paper's own apart, and their mean."""
    gains = {part.datasets[0]: gain(part, "ed-m", "kmeans++") for part in audit.judged(results)}
    theirs = {shorten(data.title): each for data, each in gains.items() if claims.reported(data)}
    ours = [(shorten(data.title), each) for data, each in gains.items() if not claims.reported(data)]
    means = [(f"all {len(gains)}", across(gains.values()))] * (len(gains) >= claims.FEWEST_DATASETS)
    if theirs and len(ours) >= claims.FEWEST_DATASETS:
        means.append((f"the {len(ours)} not in the paper", across(each for _, each in ours)))
    groups = {"In the paper": list(theirs.items()), "Not in the paper": ours, "Mean over datasets": means}
    rows = [row for heading, some in groups.items() if some for row in [(heading, None), *some]]
    figure, ax = canvas(6.6, 0.8 + 0.26 * len(rows))
    for height, (name, each) in enumerate(rows):
        if each:
            pooled = (name, each) in means
            _draw(ax, [height], [each], "D" if pooled else "o", color="black" if pooled else results.how("ed-m").colour)
    ax.axvline(0, color="grey", linewidth=1)
    labels = ax.set_yticks(range(len(rows)), [name for name, _ in rows], **PLAIN)
    for tick, (_, each) in zip(labels, rows, strict=True):
        tick.label1.set_fontweight("normal" if each else "bold")
    numbers = ax.secondary_yaxis("right")
    numbers.set_yticks(range(len(rows)), [each.text() if each else "" for _, each in rows])
    for side in (ax, numbers):
        side.tick_params("y", length=0)
        side.spines[["left", "right"]].set_visible(False)
    ax.grid(False, axis="y")
    ax.set(xlabel="gain of many dictionaries over one (points)", ylim=(len(rows) - 0.5, -0.5))
    return figure


def show_forest(results: Results) -> None:
    show.figure(
        forest(results),
        caption="How many percentage points of accuracy ED-M gains over one dictionary (k-means++), with 95% intervals."
        " A line that crosses zero is inconclusive on its own.",
        alt="Forest plot with an interval for each dataset and for their mean. The numbers stand beside the intervals.",
    )


def specification_curve(results: Results) -> Figure:
    """ED-M's gain over both baselines under every reading of the paper, with a panel for each measure."""
    found = {over: audit.readings(results, over) for over in ("kmeans++", "scspm")}
    by_gain = {label: each["accuracy points"].mean for label, each in found["kmeans++"].items()}
    order = sorted(found["scspm"], key=lambda label: -by_gain.get(label, -np.inf))
    claimed = claims.reported(audit.judged(results)[0].datasets[0])
    figure, axes = canvas(8, 1.6 + 0.46 * len(order), 2, 2, sharey=True)
    for ax, measure in zip(axes, claims.MEASURES, strict=True):
        for (over, some), shift, marker in zip(found.items(), (-0.17, 0.17), "os", strict=True):
            how, heights = results.how(over), [order.index(label) + shift for label in some]
            estimates = [each[measure] for each in some.values()]
            _draw(ax, heights, estimates, marker, color=how.colour, ms=3.5, lw=1.2, label=f"over {how.title}")
            if over in claimed:
                ax.axvline(claimed[over], color=how.colour, ls="--", lw=1, label=f"the paper's {claimed[over]}")
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set(xlabel=f"gain in {measure}", ylim=(len(order) - 0.4, -0.6))
        ax.set_yticks(range(len(order)), order, size=9)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def by_sample_size(results: Results) -> Figure:
    """How far a random sample of ED-M's dictionaries falls short of all of them."""
    losses = audit.sample_losses(results)
    figure, ax = canvas(6.5, 3.4)
    lines = ax.plot(list(losses), [[each.mean for each in some] for some in losses.values()], color="#BBBBBB")
    mean, low, high = np.transpose([audit.overall(some)[:3] for some in losses.values()])
    reach = np.nan_to_num([mean - low, high - mean], posinf=0)
    together = ax.errorbar(list(losses), mean, reach, fmt="o-", color=results.how("ed-mrs").colour)
    ax.axhline(0, color=results.how("ed-m").colour, linewidth=1)
    if len(lines) >= claims.FEWEST_DATASETS:
        ax.legend([lines[0], together], ["each dataset", "their mean"], frameon=False, loc="lower right")
    ax.set(xscale="log", xlabel="dictionaries in the sample (log scale)", ylabel="points over ED-M")
    ax.set_xticks(list(losses), map(str, losses))
    ax.minorticks_off()
    return figure
