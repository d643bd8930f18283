"""Writing files: whole or not at all, and with users' text kept as text."""

import csv
import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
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


def write_columns(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    write_csv(path, columns, zip(*columns.values(), strict=True))


def seal(path: Path) -> None:
    """Keep a hash beside a file that its user may go on to edit."""
    _seal_of(path).write_text(file_hash(path))


def is_as_sealed(path: Path) -> bool:
    return _seal_of(path).is_file() and _seal_of(path).read_bytes() == file_hash(path).encode()


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _seal_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.edlib")
