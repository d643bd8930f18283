"""The one-page reports of `edlib fit` and `edlib predict`."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_HANDOVER = "EDLIB_HANDOVER"


@dataclass(frozen=True)
class Draft:
    table: Path

    def write(self, notebook: str, parameters: dict[str, Any], results: Any) -> None:
        """Execute the notebook. It could work out `results` from its `parameters`, but is handed them to save time."""
        from edlib.study.report.execute import execute
        from edlib.study.report.html import page_files

        with TemporaryDirectory() as private:
            Path(private, "results").write_bytes(pickle.dumps(results))
            executed = execute(notebook, parameters, environment={_HANDOVER: str(Path(private, "results"))})
        for name, content in page_files("index", executed).items():
            self.table.with_name(name).write_bytes(content)


@contextmanager
def publishing_page(out: Path | None, table: str) -> Iterator[Draft | None]:
    """Refuse at once if `out` holds a file that must not be replaced. Without `out` there is no report."""
    if out is None:
        yield None
        return
    from edlib.study.report.publish import publishing

    with publishing(out, [table, "index.html", "index.ipynb"]) as draft:
        yield Draft(draft / table)


def handed_over() -> Any:
    """In a notebook, the results of the command that is executing it; None when it runs on its own."""
    return pickle.loads(Path(os.environ[_HANDOVER]).read_bytes()) if _HANDOVER in os.environ else None
