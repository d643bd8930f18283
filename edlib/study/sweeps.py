"""The runs of a sweep, in one tidy table."""

from typing import Any

import pandas as pd

from edlib.study.params import Params


def tidy(params: Params, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """One table for each run, stacked, with columns for the run's number and each swept parameter."""
    runs = enumerate(zip(params.runs(), tables, strict=True), 1)
    labelled = [
        pd.concat([pd.DataFrame({"run": number, **_cells(change)}, table.index), table], axis=1)
        for number, ((change, _), table) in runs
    ]
    return pd.concat([table.loc[:, ~table.columns.duplicated()] for table in labelled], ignore_index=True)


def describe(change: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in _cells(change).items())


def _cells(change: dict[str, Any]) -> dict[str, str]:
    return {name: " ".join(map(str, v)) if isinstance(v, list) else str(v) for name, v in change.items()}
