"""How edlib's inner loops are compiled, and kept on disk for the next start."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from edlib.writing import replacing

# A loop takes in the loops that it calls, but numba checks only the caller's file for changes. So check them all.
_STAMP = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))).digest()
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def compiled(function: Callable[..., Any]) -> Any:
    """Compile with numba. Loops release the GIL, so that plain threads can run them side by side."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # a read-only install and home folder: compile on each start
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(caching.FunctionCache):
    """numba's cache, where any fault of the disk costs only a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first set up its whole compiler, which takes longer than labelling an image."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _Files:
    """One checksummed file for each signature and processor, named after them.

    numba numbers its files and lists them in a shared index. Two processes that compile at once can take the same
    number, and one then runs the other's machine code for good.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self.folder, self.function = folder, function

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == self._checksum(key, code):
                return pickle.loads(code)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        with replacing(self._path(key)) as temporary:
            temporary.write_bytes(self._checksum(key, code) + code)

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        name = repr((self.function.__module__, signature, processor, sys.version, numba.__version__))
        return self.folder / f"{self.function.__name__}-{hashlib.sha256(name.encode()).hexdigest()[:24]}.nbc"

    def _checksum(self, key: Any, code: bytes) -> bytes:
        """It covers the sources too, so that an edited loop replaces its old file."""
        return hashlib.sha256(_STAMP + repr(key).encode() + code).digest()
