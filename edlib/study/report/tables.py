"""Results as tables of text, ready to show."""

import platform
from collections.abc import Iterable
from importlib.metadata import version

import pandas as pd

from edlib.data import Dataset
from edlib.study.analyses.variants import beside_ed_plus
from edlib.study.machine import hardware
from edlib.study.params import REPORT_KEYS, Params
from edlib.study.results import Results
from edlib.study.statistics import gain, interval

_PACKAGES = ("enriched-dictionary-learning", "numpy", "numba", "scipy", "scikit-learn", "opencv-python-headless")


def percent(share: float, spread: float = float("nan")) -> str:
    return f"{100 * share:.1f}" + ("" if pd.isna(spread) else f" ± {100 * spread:.1f}")


def table2(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Rows of `results.table2`, for reading."""
    return pd.DataFrame(
        {
            "method": results.how(row.method).title,
            "best K": "–" if pd.isna(row.best_k) else f"{row.best_k:.0f}",
            "accuracy (%)": percent(row.accuracy, row.accuracy_sd),
            "one-vs-rest (%)": percent(row.paper_accuracy),
            "core-seconds": f"{row.seconds:.1f}",
            "validated K": "–" if pd.isna(row.validated_k) else f"{row.validated_k:.0f}",
            "validated accuracy (%)": percent(row.validated_accuracy),
            "validated one-vs-rest (%)": percent(row.validated_paper_accuracy),
        }
        for row in rows.itertuples()
    )


def fig1_values(results: Results, methods: list[str]) -> pd.DataFrame:
    """One dataset's accuracy in % at each K, for the `methods` that have a K."""
    curves = {results.how(name).title: results.curve(name) for name in methods if results.how(name).has_k}
    return pd.DataFrame(curves).map(percent).rename_axis("K").reset_index()


def accuracies(results: Results, methods: list[str]) -> pd.DataFrame:
    """Table 2's accuracies, with a row for each dataset and a column for each of `methods`."""
    return pd.DataFrame(
        {"dataset": part.datasets[0].title}
        | {part.how(name).title: percent(max(part.curve(name).values())) for name in methods}
        for part in results.by_dataset()
    )


def ed_plus(results: Results) -> pd.DataFrame:
    """ED+ on each dataset, with groups whole first, beside the deep baseline and ED-M where they had its splits."""
    rows = []
    for data in results.datasets:
        parts = beside_ed_plus(results, data.name)
        kinds = {
            "fixed": "its own",
            "grouped": "groups whole",
            "random": "random" + ", groups mixed" * (len(parts) > 1),
        }
        rows += [_ed_plus_row(part, kinds[part.trials[0].split.kind]) for part in parts]
    return pd.DataFrame(rows)


def _ed_plus_row(part: Results, split: str) -> dict[str, str]:
    score = interval(part, part.hits("ed-plus")).text("")
    row = {"dataset": part.trials[0].data.title, "split": split, "ED+ (%)": score}
    for name in (name for name in ("ed-m", "dinov2") if name in part.methods):
        row[f"{part.how(name).title} (%)"] = percent(part.accuracies(name, "best").mean())
    if "dinov2" in part.methods:
        row["ED+ minus DINOv2"] = gain(part, "ed-plus", "dinov2").text()
    return row


def paired(results: Results, methods: list[str], baseline: str) -> pd.DataFrame:
    """One dataset's `methods` against `baseline`, split by split, each at its validated K."""
    gains = {name: gain(results, name, baseline, "validated") for name in methods if name != baseline}
    return pd.DataFrame(
        {
            "method": results.how(name).title,
            f"difference from {results.how(baseline).title} (points)": each.text(),
            "ahead in": f"{each.wins} of {each.n} runs",
            "verdict": "better" if each.low > 0 else "worse" if each.high < 0 else "inconclusive",
        }
        for name, each in gains.items()
    )


def provenance(params: Params, datasets: list[Dataset], keys: Iterable[str] = Params.model_fields) -> pd.DataFrame:
    """What a reader needs to get the same page again. `keys` are the parameters that bear on it."""
    values = params.model_dump(include=set(keys) - {"seed", "datasets", *REPORT_KEYS})
    versions = (f"{name} {version(name)}" for name in _PACKAGES)
    record = {
        "parameters": "; ".join(f"{name}: {value}" for name, value in values.items() if value not in ([], {}, None)),
        "seed": str(params.seed),
        **{f"digest of {data.title}": data.digest[:32] for data in datasets},
        "versions": ", ".join([f"Python {platform.python_version()}", *versions]),
        "hardware": hardware(),
    }
    return pd.DataFrame(record.items(), columns=["record", "value"])
