"""Writing files: whole or not at all, and with users' text kept as text."""

import csv
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edlib.errors import InputError

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds, and is removed if it does not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        if error.filename in (None, str(temporary)):  # a full disk names no file
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def refuse_to_replace(path: Path, *, unless: Callable[[Path], bool], kind: str) -> None:
    """Guard against a slip such as `--out labels.csv`: only an empty file, or one of ours, may be replaced."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Choose another name")
    if path.exists() and path.stat().st_size and not unless(path):
        raise InputError(f"{path} exists and is not {kind}. Move it, or choose another name")


def write_csv(path: Path, header: Iterable[Any], rows: Iterable[Iterable[Any]]) -> None:
    """Write UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
