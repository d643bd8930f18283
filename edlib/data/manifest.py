"""Read a CSV manifest: path and label, and optionally group and split."""

import csv
import io
import os
import unicodedata
from pathlib import Path

from edlib.data.dataset import Sample
from edlib.data.files import SYSTEM_NAMES, LeftOut, composed, masks_and_clutter
from edlib.data.folders import SIDES
from edlib.errors import InputError

COLUMNS = ("path", "label", "group", "split")


def read_manifest(manifest: Path) -> tuple[list[Sample], LeftOut]:
    """List a manifest's samples, in its order, and what was left out. One error names every bad row."""
    header, rows = _table(manifest)
    samples: list[Sample] = []
    problems = []
    first_line: dict[Path, int] = {}
    for line, cells in rows:
        try:
            sample = _sample(header, cells, manifest.parent)
            if first_line.setdefault(sample.file, line) != line:
                raise InputError(f"{sample.file.name} is already on line {first_line[sample.file]}")
            samples.append(sample)
        except InputError as error:
            problems.append(f"line {line}: {error}")
    if problems:
        raise InputError("\n  ".join([f"{manifest} has rows that cannot be used:", *problems]))

    unwanted = masks_and_clutter(list(first_line))
    for file in first_line:
        if any(part.lower() in SYSTEM_NAMES for part in file.parent.parts):
            unwanted[file] = "made by the system or a tool"
    samples = [sample for sample in samples if sample.file not in unwanted]
    if not samples:
        raise InputError(f"{manifest} lists no images")
    return samples, list(unwanted.items())


def _table(manifest: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Return the header and the numbered rows below it. Every cell stays text, so 01 and NA survive."""
    try:
        text = manifest.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
            for _, cells in rows:
                header = [cell.lower() for cell in cells]
                if "path" in header and "label" in header:
                    _check_header(header, manifest)
                    return header, [(line, row) for line, row in rows if any(row)]
    except UnicodeDecodeError:
        raise InputError(f"{manifest} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"{manifest} cannot be read as CSV: {error}") from error
    start = text.strip().partition("\n")[0][:80]
    raise InputError(f"{manifest} needs a header row with the columns path and label; it starts {start!r}")


def _check_header(header: list[str], manifest: Path) -> None:
    for column in COLUMNS:
        if header.count(column) > 1:
            raise InputError(f"{manifest} has more than one column called {column}")
        # Ignoring "groups" would silently put a patient on both sides of the split.
        if column not in header and f"{column}s" in header:
            raise InputError(f"{manifest} has a column called {column}s; call it {column}")


def _sample(header: list[str], cells: list[str], folder: Path) -> Sample:
    if any(cells[len(header) :]):
        raise InputError("has more cells than the header; put quotes round text that holds the separator")
    row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    for column in COLUMNS:
        if row.get(column) == "":
            raise InputError(f"the {column} is empty")
        if "\n" in row.get(column, ""):
            raise InputError(f"the {column} runs over several lines; look above for an unclosed quote")
    if "split" in row and row["split"].lower() not in SIDES:
        raise InputError(f"the split is {row['split']!r}; expected train or test")
    group = _name(row["group"]) if "group" in row else None
    split = SIDES[row["split"].lower()] if "split" in row else None
    return Sample(_file(row["path"], folder), _name(row["label"]), group, split)


def _name(cell: str) -> str:
    """A doubled or non-breaking space cannot be seen in a spreadsheet, so it must not make a new class."""
    return " ".join(composed(cell).split())


def _file(written: str, folder: Path) -> Path:
    path = written.replace("\\", "/")
    for spelling in (path, composed(path), unicodedata.normalize("NFD", path)):
        if os.path.isfile(folder / spelling):
            return folder / spelling
    raise InputError(f"there is no file {written} (paths start from the manifest's folder)")
