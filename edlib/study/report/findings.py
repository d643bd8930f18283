"""Sentences computed from results, as Markdown."""

from collections.abc import Sequence
from itertools import groupby

from edlib.data import Dataset
from edlib.data.listing import USERS_CREDIT
from edlib.methods.registry import PAPER_METHODS
from edlib.study.analyses.claims import direction, reported
from edlib.study.analyses.variants import GROUPED_ED_PLUS
from edlib.study.report.show import literal
from edlib.study.results import Results
from edlib.study.statistics import gain, interval

ED_PLUS_HISTORY = (
    "ED+ is ours, not the paper's. We developed it on training parts of Herlev, PBC, MitoCheck, the T cells, the breast"
    " ultrasounds, the chest X-rays and the simulated cells. The first four are split anew here, so about half of their"
    " test images helped to design it. Expect lower accuracy on new images."
)
_WHAT_THEY_SHOW = {
    "herlev": "They are stained cervical cells, from normal to cancerous. A group seems to be one microscope field.",
    "pbc": "They are stained cells from blood smears. The class *ig* is immature granulocytes.",
    "mitocheck": "They are fluorescent nuclei of HeLa cells, classed by their shape. A group is one time-lapse movie.",
    "tcell": "They are T cells, activated or quiescent, seen by their own fluorescence. A group is one donor.",
    "breastmnist": "They are ultrasound scans, shrunk to 28 pixels a side.",
    "pneumoniamnist": "They are X-rays with or without pneumonia, shrunk to 28 pixels a side.",
}
_IN_A_LINE = {
    "kmeans": "has one dictionary of K words, learnt from a random start.",
    "kmeans++": "has one dictionary of K words, learnt from a well spread start. It is the paper's main baseline.",
    "pooled": "learns a dictionary of every size up to K, and merges them into one. It is an earlier method.",
    "ed-m": "learns a dictionary of every size up to K, and averages how alike each finds two images.",
    "ed-c": "has ED-M's dictionaries, but joins their counts end to end.",
    "ed-mrs": "is ED-M with a random sample of its dictionaries, to save time.",
    "scspm": "describes a patch as a blend of words, and notes roughly where it lies. It has no K.",
    "ed-plus": "is not in the paper. It adds colour, size and shape to the dictionaries.",
    "one-k": "has as many dictionaries as ED-M, all of one size.",
}


def glossary(results: Results, methods: Sequence[str] | None = None) -> str:
    """A line on each method."""
    lines = []
    for name in methods or results.methods:
        how = results.how(name)
        lines.append(f"- **{literal(how.title)}** {_IN_A_LINE.get(name) or how.idea or 'is not in the paper.'}")
    return "\n".join(lines)


def what_they_show(data: Dataset) -> str:
    return "" if data.credit == USERS_CREDIT else _WHAT_THEY_SHOW.get(data.name, "")


def about(results: Results) -> str:
    """Whose one dataset is, and its size."""
    data = results.datasets[0]
    whose = "The paper uses this set." if reported(data) else "The paper does not use this set."
    start = "These images are simulated, and count in no verdict." if data.simulated else whose
    return f"{start} There are {len(data):,} images in {len(set(data.labels))} classes. {what_they_show(data)}"


def protocol(results: Results) -> str:
    """How one dataset was split, as a phrase."""
    splits = [trial.split for trial in results.of(method=results.methods[0]).trials]
    kind, repeats, folds = splits[0].kind, splits[-1].repeat + 1, splits[-1].fold + 1
    how = f"{folds} {kind} folds" if folds > 1 else "the given split" if kind == "fixed" else f"{kind} halves"
    return f"{repeats} repeat{'s' * (repeats > 1)} of {how}"


def headline(results: Results) -> str:
    """One dataset's findings, as a paragraph. ED+ has a section of its own."""
    scores, sentences = results.table2.set_index("method").accuracy, []
    if {"ed-m", "kmeans++"} <= set(scores.index):
        measured = gain(results, "ed-m", "kmeans++")
        meaning = {"supported": "lies above zero", "contradicted": "lies below zero"}.get(direction(measured))
        sentences.append(
            f"ED-M labels {scores['ed-m']:.1%} of the test images correctly, and k-means++ {scores['kmeans++']:.1%}."
            f" The gain is {measured.text()} points, and ED-M is ahead in {measured.wins} of {measured.n} splits."
            + (f" The interval {meaning}." if meaning else " On this dataset alone, that is inconclusive.")
        )
    if theirs := [method for method in scores.index if method in PAPER_METHODS]:
        best = scores[theirs].idxmax()
        sentences.append(f"Of the paper's methods, {results.how(best).title} scores highest, with {scores[best]:.1%}.")
    for method in scores.index.difference([*PAPER_METHODS, "ed-plus"]):
        at = " at its best K" * results.how(method).has_k
        sentences.append(f"{literal(results.how(method).title)} scores {scores[method]:.1%}{at}.")
    return " ".join(sentences)


def ed_plus_first(results: Results) -> str:
    """What a reader should know before one dataset's ED+ scores."""
    if not (grouped := results.variants.get(GROUPED_ED_PLUS)):
        return ED_PLUS_HISTORY
    return (
        f"**With groups kept whole, ED+ labels {interval(grouped, grouped.hits('ed-plus')).text('')} percent of the"
        " test images correctly.** That is the figure to quote. The rest of this page uses random splits, where ED+ can"
        f" score by recognising a group's stain. {ED_PLUS_HISTORY}"
    )


def contents(links: list[list[str]], files: list[str]) -> str:
    """A list of pages, from rows of section, title and address, and of the other files."""
    if not links:
        return ""
    lines = ["## The rest of the report", ""]
    for section, pages in groupby(links, key=lambda link: link[0]):
        entries = [f"[{literal(title)}]({address})" for _, title, address in pages]
        in_a_list = section in ("Read on", "Each run")
        lines.append(
            f"**{literal(section)}:** " + ("\n\n- " + "\n- ".join(entries) if in_a_list else " · ".join(entries)) + "\n"
        )
    named = " · ".join(f"[{name}]({name})" for name in files)
    return "\n".join([*lines, f"**Files:** {named}. Each page's executed notebook lies beside it."])
