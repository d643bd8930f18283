"""Sentences computed from results, as Markdown."""

import math
from itertools import groupby

from edlib.methods.registry import PAPER_METHODS
from edlib.study.analyses.claims import PAPER_GAINS, in_paper_points
from edlib.study.report.show import literal
from edlib.study.results import Results
from edlib.study.statistics import Estimate, gain


def protocol(results: Results) -> str:
    """How one dataset was split, as a phrase."""
    splits = [trial.split for trial in results.of(method=results.methods[0]).trials]
    kind, repeats, folds = splits[0].kind, splits[-1].repeat + 1, splits[-1].fold + 1
    how = f"{folds} {kind} folds" if folds > 1 else "the given split" if kind == "fixed" else f"{kind} halves"
    return f"{repeats} repeat{'s' * (repeats > 1)} of {how}"


def compared(measured: Estimate) -> str:
    """What an interval says about a difference, as a sentence."""
    if not math.isfinite(measured.low):
        return "One split cannot show whether that is more than chance."
    clear = measured.low > 0 or measured.high < 0
    meaning = "excludes zero" if clear else "includes zero, so other images could reverse it"
    return f"It is ahead in {measured.wins} of {measured.n} runs; the 95% interval {meaning}."


def headline(results: Results) -> str:
    """One dataset's findings, as a paragraph."""
    data, table = results.datasets[0], results.table2.set_index("method")
    sentences = [f"**{literal(data.title)}.**"]
    if {"ed-m", "kmeans++"} <= set(table.index):
        measured = gain(results, "ed-m", "kmeans++")
        sentences.append(
            f"Each at its best K, ED-M labels {table.accuracy['ed-m']:.1%} of test images correctly and k-means++"
            f" {table.accuracy['kmeans++']:.1%}, a difference of {measured.text()} points. {compared(measured)}"
        )
        if claimed := PAPER_GAINS.get(data.name, {}).get("kmeans++"):
            paper = in_paper_points(measured, len(set(data.labels)))
            sentences.append(f"In the paper's own measure that is {paper.text()}, where it reports +{claimed}.")
    if theirs := [method for method in table.index if method in PAPER_METHODS]:
        best = table.accuracy[theirs].idxmax()
        sentences.append(
            f"Of the paper's methods run here, {results.how(best).title} scores highest ({table.accuracy[best]:.1%})."
        )
    for method in table.index.difference(PAPER_METHODS):
        at = " at its best K" * results.how(method).has_k
        sentences.append(f"{literal(results.how(method).title)} scores {table.accuracy[method]:.1%}{at}.")
    return " ".join(sentences)


def contents(links: list[list[str]]) -> str:
    """A list of pages, from rows of section, title and address."""
    if not links:
        return ""
    lines = ["## The rest of the report", ""]
    for section, pages in groupby(links, key=lambda link: link[0]):
        entries = [f"[{literal(title)}]({address})" for _, title, address in pages]
        in_a_list = section in ("Read on", "Each run")
        lines.append(
            f"**{literal(section)}:** " + ("\n\n- " + "\n- ".join(entries) if in_a_list else " · ".join(entries)) + "\n"
        )
    files = " · ".join(
        f"[{name}]({name})"
        for name in ("results.csv", "table2.csv", "predictions.csv", "fig1.png", "fig1.svg", "params.yaml")
    )
    return "\n".join([*lines, f"**Files:** {files}. Each page's executed notebook lies beside it."])
