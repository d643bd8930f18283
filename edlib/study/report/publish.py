"""Put a finished report in its folder, touching only files that an earlier run wrote."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree

from filelock import FileLock, Timeout

from edlib.errors import InputError
from edlib.writing import file_hash, replacing

_RECORD = ".edlib-files.json"  # for each name, the hashes of what we wrote there


@contextmanager
def publishing(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a folder in which to write `names`. They move to `out` only if the whole block succeeds.

    The first name marks the kind of report, so that one kind never replaces another.
    """
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".edlib-lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is writing to {out}. Wait for it, or choose another folder") from None
    except (NotImplementedError, OSError) as error:
        raise InputError(
            f"{out} cannot be locked ({error}), as happens on some network drives."
            " Choose a folder on a local disk, and copy the report afterwards"
        ) from None
    with lock:
        _refuse_others_files(out, names)
        if names and (earlier := _recorded(out)) and names[0] not in earlier and _ours(out):
            raise InputError(f"{out} holds another kind of report. Choose another folder")
        draft = out / ".edlib-draft"
        rmtree(draft, ignore_errors=True)  # a killed run's
        draft.mkdir()
        try:
            yield draft
            _move_in(draft, out)
        finally:
            rmtree(draft, ignore_errors=True)


def _move_in(draft: Path, out: Path) -> None:
    new = {path.name: [file_hash(path)] for path in draft.iterdir()}
    _refuse_others_files(out, new)
    old = _ours(out)
    # Both versions count as ours until the move is over, so that a kill in the middle can be resumed.
    _record(out, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    for name in sorted(new, key=lambda name: name == "index.html"):
        (draft / name).replace(out / name)
    for name in old.keys() - new.keys():
        (out / name).unlink()
    _record(out, new)


def _refuse_others_files(out: Path, names: Iterable[str]) -> None:
    ours = _ours(out)
    if others := [name for name in names if (out / name).exists() and name not in ours]:
        raise InputError(
            f"{out} has files that edlib did not write, or that have been edited since: {', '.join(others)}."
            " Move them, or choose another folder"
        )


def _ours(out: Path) -> dict[str, list[str]]:
    """The files in `out` that are still as a run left them."""
    record = _recorded(out)
    files = (path for path in out.iterdir() if path.name in record and path.is_file())
    return {path.name: [digest] for path in files if (digest := file_hash(path)) in record[path.name]}


def _recorded(out: Path) -> dict[str, list[str]]:
    try:
        return json.loads((out / _RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _record(out: Path, hashes: dict[str, list[str]]) -> None:
    with replacing(out / _RECORD) as temporary:
        temporary.write_text(json.dumps(hashes, indent=0, sort_keys=True) + "\n")
