"""Read a CSV manifest: where each cell is, its label, and optionally its group and split."""

import os
import re
import unicodedata
from pathlib import Path

from edlib.data.channels import mark
from edlib.data.companions import SYSTEM_NAMES, companions_among
from edlib.data.files import LeftOut, composed
from edlib.data.groups import choose_group_column
from edlib.data.listing import SIDES, Listing, Sample
from edlib.data.messages import listed
from edlib.data.pixels import MAX_CHANNELS
from edlib.data.source import Source
from edlib.data.table import read_table
from edlib.errors import InputError

TABLES = (".csv", ".tsv")
_COLUMNS = ("path", "label", "group", "split", "mask", "object")
_OUTPUT = re.compile("best_guess|predicted|confidence|score_.*|x|y")  # what edlib adds to the tables that it writes
_PATH_COLUMN = re.compile(r"path(_[^,;\t|]+)?")


def read_manifest(manifest: Path, group_column: str | None = None, *, adding: bool = False) -> Listing:
    """List a manifest's cells, in its order. One error names every bad row.

    Rows that are ``adding`` to another dataset may leave their group and split empty, and need no label at all.
    """
    header, rows = read_table(manifest, lambda row: "label" in row and _has_path(row), "the columns path and label")
    columns = _Columns(header, manifest)
    columns.group = choose_group_column(columns.header, group_column, manifest)
    columns.filled = [] if adding else [name for name in (columns.group, "split") if name in columns.header]
    samples, left_out = columns.samples(rows, labelled=True)
    if not samples and not (adding and left_out):
        raise InputError(f"{manifest} lists no images" + " with a label" * bool(left_out))
    full = Path(os.path.abspath(manifest))
    return Listing(
        name=full.parent.name if full.stem.lower() == "manifest" else full.stem,
        root=manifest.parent,
        samples=samples,
        left_out=left_out,
        notes=columns.notes(),
        group_column=columns.group,
    )


def read_sources(manifest: Path) -> tuple[list[Source], LeftOut]:
    """List a manifest's cells, whether or not they have labels."""
    header, rows = read_table(manifest, _has_path, "the column path")
    samples, left_out = _Columns(header, manifest).samples(rows, labelled=False)
    return [sample.source for sample in samples], left_out


def _has_path(header: list[str]) -> bool:
    return any(map(_PATH_COLUMN.fullmatch, header))


class _Columns:
    """What the columns of one manifest mean."""

    def __init__(self, header: list[str], manifest: Path) -> None:
        self.manifest, self.folder = manifest, manifest.parent
        self.header = [column.lower() for column in header]
        self.channels = {name.lower(): name[5:] for name in header if name.lower().startswith("path_")}
        self.group: str | None = None
        self.filled: list[str] = []  # columns that no row may leave empty
        self._renamed = ""
        self._files: dict[str, Path] = {}
        for column in ("group", "split"):
            # Ignoring "splits" would silently train on the test images.
            if column not in self.header and f"{column}s" in self.header:
                raise InputError(f"{manifest} has a column called {column}s; call it {column}")
        if len(self.channels) > MAX_CHANNELS:
            raise InputError(f"{manifest} has {len(self.channels)} path_NAME columns; the limit is {MAX_CHANNELS}")
        if "path_mask" in self.channels:
            raise InputError(f"{manifest} has a column called path_mask, which would be a channel; call it mask")
        if "object" in self.header and "mask" not in self.header:
            raise InputError(
                f"{manifest} has a column called object, which needs one called mask. "
                "If the images are single cells already, rename it."
            )

    def notes(self) -> list[str]:
        used = {"", "path", "label", "split", self.group, *self.channels}
        used |= {"mask", "object"} if "object" in self.header else set()
        unused = ", ".join(name for name in self.header if name not in used and not _OUTPUT.fullmatch(name))
        name = self.manifest.name
        notes = [
            self.group and f"The group is the column {self.group} of {name}",
            unused and f"Columns of {name} that are not used: {unused}",
            self._renamed and f"The channels of {name} take their names and order from the files: {self._renamed}",
        ]
        return [note for note in notes if note]

    def samples(self, rows: list[tuple[int, list[str]]], labelled: bool) -> tuple[list[Sample], LeftOut]:
        for column in (*_COLUMNS, *self.channels, self.group):
            if column and self.header.count(column) > 1:
                raise InputError(f"{self.manifest} has more than one column called {column}")
        samples, problems, left_out = [], [], []
        first_line: dict[Source, int] = {}
        for line, cells in rows:
            try:
                row = self._row(cells)
                if labelled and not row["label"]:
                    written = row.get("path") or next(filter(None, map(row.get, self.channels)), f"line {line}")
                    number = f"#{row['object']}" if row.get("object") else ""
                    left_out.append((self.folder / (written.replace("\\", "/") + number), "no label"))
                    continue
                source = self._source(row)
                if first_line.setdefault(source, line) != line:
                    raise InputError(f"{os.path.basename(str(source))} is already on line {first_line[source]}")
                samples.append(self._sample(source, row) if labelled else Sample(source, ""))
            except InputError as error:
                problems.append(f"line {line}: {error}")
        if problems:
            raise InputError(listed(f"{self.manifest} has rows that cannot be used:", problems))
        # A manifest made by listing a folder has that folder's masks in it.
        files = [sample.source.path for sample in samples if not sample.source.channels and not sample.source.mask]
        unwanted = companions_among(files)
        unwanted |= {f: "made by the system or a tool" for f in files if SYSTEM_NAMES & {*map(str.lower, f.parts[:-1])}}
        kept = [sample for sample in samples if sample.source.path not in unwanted]
        return self._named_by_marks(kept), left_out + list(unwanted.items())

    def _row(self, cells: list[str]) -> dict[str, str]:
        if any(cells[len(self.header) :]):
            raise InputError("has more cells than the header; put quotes round text that holds the separator")
        row = dict.fromkeys(self.header, "") | dict(zip(self.header, cells, strict=False))
        for column in (*_COLUMNS, *self.channels, self.group):
            if column and "\n" in row.get(column, ""):
                raise InputError(f"the {column} runs over several lines; look above for an unclosed quote")
        return row

    def _sample(self, source: Source, row: dict[str, str]) -> Sample:
        for column in self.filled:
            if not row[column]:
                raise InputError(f"the {column} is empty")
        split = row.get("split", "").lower()
        if split and split not in SIDES:
            raise InputError(f"the split is {row['split']!r}; expected train, val or test")
        return Sample(source, _name(row["label"]), (self.group and _name(row[self.group])) or None, SIDES.get(split))

    def _source(self, row: dict[str, str]) -> Source:
        names = None
        if "path" in row and not any(row[column] for column in self.channels):
            files: tuple[Path, ...] = (self._file(row, "path"),)
        else:
            files, names = tuple(self._file(row, column) for column in self.channels), tuple(self.channels.values())
            if len(set(files)) < len(files):
                raise InputError("gives one file for two channels")
            if row.get("path") and self._file(row, "path") not in files:
                raise InputError(
                    f"the path is none of the files in {', '.join(self.channels)}. If it is a channel too, call its "
                    "column path_NAME; if they are no channels, rename theirs"
                )
        if "object" not in row or not (row["mask"] or row["object"]):
            return Source(files, names)
        if not (number := re.fullmatch(r"0*([1-9][0-9]*)(?:[.,]0{1,2})?", row["object"])):
            raise InputError(f"the object is {row['object']!r}; expected its number in the mask, from 1 up")
        return Source(files, names, self._file(row, "mask"), int(number[1]))

    def _file(self, row: dict[str, str], column: str) -> Path:
        written = row[column]
        if not written:
            raise InputError(f"the {column} is empty")
        if written not in self._files:
            path = written.replace("\\", "/")
            spellings = (self.folder / s for s in (path, written, composed(path), unicodedata.normalize("NFD", path)))
            if not (file := next(filter(os.path.isfile, spellings), None)):
                raise InputError(f"there is no file {written} (paths start from the manifest's folder)")
            self._files[written] = file
        return self._files[written]

    def _named_by_marks(self, samples: list[Sample]) -> list[Sample]:
        """Where each column holds the files of one mark, name and order the channels as their folder would."""
        found = set()
        for files in {sample.source.files for sample in samples if sample.source.channels}:
            found.add(tuple(each and (each.number, each.name) for each in (mark(file.name) for file in files)))
        marks = [each for each in found.pop() if each] if len(found) == 1 else []
        if len(marks) < 2 or len(set(marks)) < len(self.channels):
            return samples
        order = sorted(range(len(marks)), key=marks.__getitem__)
        names, columns = tuple(marks[at][1] for at in order), list(self.channels.values())
        if names == tuple(columns):
            return samples
        self._renamed = ", ".join(f"path_{columns[at]} is {marks[at][1]}" for at in order)
        return [sample._replace(source=sample.source.reordered(order, names)) for sample in samples]


def _name(cell: str) -> str:
    """A doubled or non-breaking space cannot be seen in a spreadsheet, so it must not make a new class."""
    return " ".join(composed(cell).split())
