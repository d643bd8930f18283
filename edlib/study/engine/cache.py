"""Finished units of work, on disk.

An entry's name is a hash of all that went into it, the code included, so it cannot be stale. Entries appear
whole or not at all and carry a checksum, so runs can share the folder and be killed at any moment.
"""

import io
import os
import re
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from edlib.errors import InputError
from edlib.study.engine.fingerprint import PARSING
from edlib.writing import replacing

DEFAULT_GB = 10
_HEADROOM = 0.1  # of the limit: listing the folder for every entry would be slow
_ABANDONED_SECONDS = 3600
_ENTRY = re.compile(r"[0-9a-f]{40}\.edlib(\.[0-9a-f]{8}\.part)?")


class Cache:
    """Dicts of arrays by `key`. With no folder or no name, it keeps nothing."""

    def __init__(self, folder: Path | None, limit: float = DEFAULT_GB * 1e9) -> None:
        self.folder, self.limit = folder, limit
        self._until_trim = 0.0  # bytes that may be written before the size is checked again
        self._trimming = threading.Lock()

    @classmethod
    def default(cls) -> "Cache":
        """The cache in $EDLIB_CACHE, or else in the user's cache folder."""
        size = os.environ.get("EDLIB_CACHE_GB") or str(DEFAULT_GB)
        if not re.fullmatch(r"\d*\.?\d+", size):
            raise InputError(f"EDLIB_CACHE_GB: got {size!r}. Allowed: a number of gigabytes, such as {DEFAULT_GB}")
        return cls(Path(os.environ.get("EDLIB_CACHE") or user_cache_path("edlib")).absolute(), float(size) * 1e9)

    def get(self, name: str | None) -> dict[str, np.ndarray] | None:
        """The entry, or None if it is missing or damaged."""
        if self.folder is not None and name:
            with suppress(OSError, zlib.error, BadZipFile):
                content = io.BytesIO(zlib.decompress((path := self._path(name)).read_bytes()))
                with PARSING:  # NumPy parses each array's header
                    entry = dict(np.load(content))
                with suppress(OSError):  # many disks do not note a read by themselves
                    os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
                return entry
        return None

    def put(self, name: str | None, arrays: dict[str, Any], *, compress: bool = True) -> None:
        if self.folder is not None and name:
            np.savez(buffer := io.BytesIO(), **arrays)
            packer = zlib.compressobj(int(compress), strategy=zlib.Z_HUFFMAN_ONLY)  # counts hardly repeat in runs
            try:
                with replacing(self._path(name)) as temporary:
                    self._until_trim -= temporary.write_bytes(packer.compress(buffer.getbuffer()) + packer.flush())
            except OSError as error:
                raise InputError(
                    f"the cache in {self.folder} cannot be written: {error.strerror}. Make room there, or set"
                    " EDLIB_CACHE to another folder. The same command then goes on from where it stopped"
                ) from error
            with self._trimming:
                if self._until_trim < 0:
                    self._trim()

    def _trim(self) -> None:
        """Drop the entries that were used longest ago, until there is room below the limit."""
        entries = []
        for path in self.files():
            with suppress(OSError):  # another run may be trimming too
                status = path.stat()
                if path.suffix != ".part" or status.st_mtime < time.time() - _ABANDONED_SECONDS:
                    entries.append((status.st_atime_ns, status.st_size, path))
        room = self.limit - sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if room >= _HEADROOM * self.limit:
                break
            with suppress(OSError):
                path.unlink()
            room += size
        self._until_trim = _HEADROOM * self.limit

    def files(self) -> list[Path]:
        """The entries, and nothing else that may be in the folder."""
        found = self.folder.glob("??/*.edlib*") if self.folder else ()
        return [path for path in found if _ENTRY.fullmatch(path.name)]

    def _path(self, name: str) -> Path:
        assert self.folder is not None
        return self.folder / name[:2] / f"{name}.edlib"
