"""The tables of verdicts. They wrap to a phone's width, so that a verdict is never out of sight of its claim."""

import math
from html import escape

import numpy as np

from edlib.study.analyses import claims
from edlib.study.report.show import html
from edlib.study.results import Results
from edlib.study.statistics import Estimate, across


def in_words(claim: claims.Claim, measured: Estimate) -> str:
    if claim.of_time:
        mean, low, high = np.exp(measured[:3])
        return measured._replace(mean=mean, low=low or -np.inf, high=high).text("") + " times"
    return measured.text()


def show_directions(parts: list[Results]) -> None:
    """Each claim on the first dataset, and across all of them if there are enough."""
    together, rows = len(parts) >= claims.FEWEST_DATASETS, []
    for quote, where, some in claims.PASSAGES:
        rows.append(f'<tr><th class="passage" colspan="{2 + together}"><q>{escape(quote)}</q> ({where})</th></tr>')
        for claim in some:
            found = [claim.measure(part) for part in parts[: None if together else 1]]
            cells = [_cell(claims.direction(found[0]), *_details(claim, found[0]))]
            if together:
                mean = across(found)
                cells.append(_cell(claims.direction(mean), *_details(claim, mean), f"holds on {mean.wins} of {mean.n}"))
            rows.append(f"<tr><td>{escape(claim.text)}</td>{''.join(cells)}</tr>")
    _show(["claim", f"on {parts[0].datasets[0].title}", *[f"across {len(parts)} datasets"] * together], rows)


def show_sizes(part: Results) -> None:
    """The paper's figures for one of its datasets, judged in each measure."""
    rows = []
    for over, claimed in claims.reported(part.datasets[0]).items():
        claim = f"ED-M beats {part.how(over).title} by {claimed}%"
        rows.append(f'<tr><th class="passage" colspan="2">{escape(claim)}</th></tr>')
        for measure, each in claims.measures(part, "ed-m", over).items():
            rows.append(
                f"<tr><td>{measure}</td>{_cell(claims.size(each, claimed), each.text(), _detectable(each))}</tr>"
            )
    _show(["read as a gain in", "verdict on its size"], rows)


def _details(claim: claims.Claim, measured: Estimate) -> list[str]:
    return [in_words(claim, measured), *([] if claim.of_time else [_detectable(measured)])]


def _detectable(measured: Estimate) -> str:
    return f"could detect {measured.detectable:.1f}" if math.isfinite(measured.detectable) else ""


def _cell(verdict: str, *details: str) -> str:
    return f'<td><b class="{verdict}">{verdict}</b>{"".join(f" <small>{line}</small>" for line in details)}</td>'


def _show(header: list[str], rows: list[str]) -> None:
    head = "".join(f"<th>{escape(text)}</th>" for text in header)
    html(f'<table class="verdicts mathjax_ignore"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>')
