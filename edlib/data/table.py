"""Read a CSV file as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from edlib.errors import InputError

_GUARDED = re.compile(r"'\s*[=+@-]")  # edlib.writing.write_csv puts an apostrophe before what looks like a formula


def read_table(
    path: Path, is_header: Callable[[list[str]], bool], needs: str
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Return the header and the numbered rows below it. Every cell stays text, so 01 and NA survive."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = ((reader.line_num, [_plain(cell) for cell in row]) for row in reader)
            for _, cells in rows:
                if is_header([cell.lower() for cell in cells]):
                    return cells, [(line, row) for line, row in rows if any(row)]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as CSV: {error}") from error
    start = text.strip().partition("\n")[0][:80]
    raise InputError(f"{path} needs a header row with {needs}; it starts {start!r}")


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:].strip() if _GUARDED.match(cell) else cell
