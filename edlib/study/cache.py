"""Finished units of work, on disk.

An entry's name is a hash of all that went into it, the code included, so it cannot be stale. Entries appear
whole or not at all and carry a checksum, so runs can share the folder and be killed at any moment.
"""

import ast
import hashlib
import io
import os
import re
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from edlib.files import replacing

_ENTRY = re.compile(r"[0-9a-f]{40}\.edlib(\.[0-9a-f]{8}\.part)?")
_LIBRARIES = ("numba", "numpy", "scikit-learn", "scipy")
_PACKAGE = Path(__file__).parents[1]
# Their code changes no stored array, or only through values that are in the keys.
_NEUTRAL = {"edlib.errors", "edlib.methods", "edlib.options", "edlib.study.cache", "edlib.timing"}


class Cache:
    """Dicts of arrays by `key`. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @classmethod
    def default(cls) -> "Cache":
        """The cache in $EDLIB_CACHE, or else in the user's cache folder."""
        return cls(Path(os.environ.get("EDLIB_CACHE") or user_cache_path("edlib")).absolute())

    def get(self, name: str) -> dict[str, np.ndarray] | None:
        """The entry, or None if it is missing or damaged."""
        if self.folder is not None:
            with suppress(OSError, zlib.error, BadZipFile):
                return dict(np.load(io.BytesIO(zlib.decompress(self._path(name).read_bytes()))))
        return None

    def put(self, name: str, arrays: dict[str, Any]) -> None:
        if self.folder is not None:
            np.savez(buffer := io.BytesIO(), **arrays)
            with replacing(self._path(name)) as temporary:
                temporary.write_bytes(zlib.compress(buffer.getbuffer(), 1))

    def files(self) -> list[Path]:
        """The entries, and nothing else that may be in the folder."""
        found = self.folder.glob("??/*.edlib*") if self.folder else ()
        return [path for path in found if _ENTRY.fullmatch(path.name)]

    def _path(self, name: str) -> Path:
        assert self.folder is not None
        return self.folder / name[:2] / f"{name}.edlib"


def key(*parts: Any) -> str:
    """A hash of arrays, and of plain values by their repr."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype} {part.shape}".encode() + part.tobytes())
        else:
            digest.update(f"{part!r}\n".encode())
    return digest.hexdigest()[:40]


@cache
def fingerprint(*modules: str, without: tuple[str, ...] = ()) -> str:
    """A hash of edlib `modules`, all that they import from edlib, and the libraries' versions.

    Comments, docstrings and layout do not count. Modules in `without` are not followed.
    """
    code: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in {*code, *_NEUTRAL, *without} and (parsed := _parse(module)):
            code[module], imports = parsed
            waiting += imports
    return key(sorted(code.items()), [version(library) for library in _LIBRARIES])


@cache
def _parse(module: str) -> tuple[str, list[str]] | None:
    package, *parts = module.split(".")
    path = _PACKAGE.joinpath(*parts).with_suffix(".py")
    if package != "edlib" or not parts or not path.is_file():
        return None
    tree, imports = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            imports += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree), imports
