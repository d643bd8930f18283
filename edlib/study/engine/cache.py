"""Finished units of work, on disk.

An entry's name is a hash of all that went into it, the code included, so it cannot be stale. Entries appear
whole or not at all and carry a checksum, so runs can share the folder and be killed at any moment.
"""

import io
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from edlib.errors import InputError
from edlib.writing import replacing

_ENTRY = re.compile(r"[0-9a-f]{40}\.edlib(\.[0-9a-f]{8}\.part)?")


class Cache:
    """Dicts of arrays by `key`. With no folder or no name, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @classmethod
    def default(cls) -> "Cache":
        """The cache in $EDLIB_CACHE, or else in the user's cache folder."""
        return cls(Path(os.environ.get("EDLIB_CACHE") or user_cache_path("edlib")).absolute())

    def get(self, name: str | None) -> dict[str, np.ndarray] | None:
        """The entry, or None if it is missing or damaged."""
        if self.folder is not None and name:
            with suppress(OSError, zlib.error, BadZipFile):
                return dict(np.load(io.BytesIO(zlib.decompress(self._path(name).read_bytes()))))
        return None

    def put(self, name: str | None, arrays: dict[str, Any]) -> None:
        if self.folder is not None and name:
            np.savez(buffer := io.BytesIO(), **arrays)
            try:
                with replacing(self._path(name)) as temporary:
                    temporary.write_bytes(zlib.compress(buffer.getbuffer(), 1))
            except OSError as error:
                raise InputError(
                    f"the cache in {self.folder} cannot be written: {error.strerror}. Make room there, or set"
                    " EDLIB_CACHE to another folder. The same command then goes on from where it stopped"
                ) from error

    def files(self) -> list[Path]:
        """The entries, and nothing else that may be in the folder."""
        found = self.folder.glob("??/*.edlib*") if self.folder else ()
        return [path for path in found if _ENTRY.fullmatch(path.name)]

    def _path(self, name: str) -> Path:
        assert self.folder is not None
        return self.folder / name[:2] / f"{name}.edlib"
