"""Hashes of the code and values that really run, on which the cache is keyed.

edlib's own modules count by their syntax trees, and installed libraries by their files. A user's functions and
classes may live in a notebook, with no file at all, so they count by their bytecode and all that it refers to.
"""

import ast
import copyreg
import dis
import hashlib
import os
import re
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.metadata import version
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

PARSING = threading.Lock()  # Python 3.11 can raise a SystemError when two threads build syntax trees at once
RUN_VARIABLE = "EDLIB_RUN"
_LIBRARIES = ("numba", "numpy", "scikit-learn", "scipy")
_NEUTRAL = {"edlib.errors", "edlib.writing", "edlib.study.engine.cache", __name__}  # they change no stored value
_PACKAGE = Path(sys.modules["edlib"].__path__[0])
_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
# Code that uses these names depends on something that no hash of it can see.
_REACHES_OUTSIDE = re.compile(
    r"(.*_)?(read|load)(_.*|lines?|txt|mat)?|imread|genfromtxt|fromfile|from_pretrained"
    r"|eval|exec|globals|__import__|import_module"
)
_WRITING_MODES = {"w", "wb", "a", "ab", "x", "xb"}


class _Opaque(Exception):
    """Something that a value depends on cannot be hashed."""


def key(*parts: Any) -> str:
    """A hash of arrays, and of plain values by their repr."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype} {part.shape}".encode() + part.tobytes())
        else:
            digest.update(f"{part!r}\n".encode())
    return digest.hexdigest()[:40]


def fingerprint(value: Any) -> str | None:
    """A hash of any value with its code, or None if that cannot be had.

    >>> fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 2)
    False
    """
    try:
        return key(sys.version_info[:2], _library_versions(), _Walk().hash(value))
    except (_Opaque, RecursionError):
        return None


def cache_key(value: Any, name: str) -> str | None:
    """The fingerprint. Failing that, a key that lasts for one `edlib run`, so that its pages and CSVs agree."""
    return fingerprint(value) or (key(os.environ[RUN_VARIABLE], name) if RUN_VARIABLE in os.environ else None)


@cache
def source_fingerprint(*modules: str) -> str:
    """A hash of edlib's `modules`, all that they import from edlib, and the libraries' versions.

    Comments, docstrings and layout do not count.
    """
    code: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in code and module not in _NEUTRAL:
            code[module], imports = _parse(module)
            waiting += imports
    return key(sorted(code.items()), _library_versions())


def is_users(module: str) -> bool:
    """Whether a module is neither edlib's, nor Python's, nor installed."""
    return module.partition(".")[0] != "edlib" and _installed_files(module) is None


class _Walk:
    """Follows a value to all that it holds, much as pickle does, but into a user's code too."""

    def __init__(self) -> None:
        self.seen: dict[int, tuple[Any, str]] = {}  # holding each value keeps its id from being used again

    def hash(self, value: Any) -> str:
        if type(value) in (type(None), type(...), bool, int, float, complex, str, bytes):
            return key(value, os.environ.get(value) if isinstance(value, str) and value.isidentifier() else None)
        if id(value) not in self.seen:
            self.seen[id(value)] = value, f"cycle {len(self.seen)}"
            self.seen[id(value)] = value, key(type(value).__name__, *self._parts(value))
        return self.seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return [value]
        if type(value) in (set, frozenset):
            return sorted(map(self.hash, value))
        return [self.hash(part) for part in _contents(value)]


def _contents(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple):
        yield from value
    elif type(value) is dict:
        yield from value.items()
    elif isinstance(value, ModuleType):
        yield _of_namespace(value) if is_users(value.__name__) else _of_module(value.__name__)
    elif isinstance(value, type):
        yield value.__qualname__
        yield (value.__bases__, _of_namespace(value)) if is_users(value.__module__) else _of_module(value.__module__)
    elif isinstance(value, FunctionType):
        yield from _of_function(value)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, BuiltinFunctionType):
        yield from (value.__qualname__, value.__self__, _of_module(value.__module__ or "builtins"))
    elif isinstance(value, property):
        yield from (value.fget, value.fset)
    elif isinstance(value, cached_property):
        yield value.func
    elif isinstance(value, BaseModel):
        yield from (type(value), dict(value))
    elif hasattr(value, "__wrapped__"):  # a static method, a memoised function, a numba loop
        yield from (type(value), value.__wrapped__, vars(value) if is_users(type(value).__module__) else None)
    else:
        yield from _of_instance(value)


def _of_namespace(holder: Any) -> dict[str, Any]:
    """A class's or module's attributes, without Python's own bookkeeping."""
    return {
        name: member
        for name, member in vars(holder).items()
        if isinstance(member, FunctionType | classmethod | staticmethod) or not name.startswith(("__", "_abc_"))
    }


def _of_function(function: FunctionType) -> Iterator[Any]:
    module = function.__globals__.get("__name__", "__main__")
    try:
        yield [cell.cell_contents for cell in function.__closure__ or ()]  # a library's decorator holds a user's code
    except ValueError:
        raise _Opaque from None
    if not is_users(module):
        yield from (function.__qualname__, function.__code__, _of_module(module))
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
    for code in _nested(function.__code__):
        if any(map(_REACHES_OUTSIDE.fullmatch, code.co_names)) or not _only_writes(code):
            raise _Opaque
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                yield _of_module(step.argval)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield function.__globals__.get(step.argval)


def _only_writes(code: CodeType) -> bool:
    """Whether each `open` has a mode for writing among its last, constant arguments. A log changes no result."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("PRECALL", "KW_NAMES")]
    for at, step in enumerate(steps):
        if step.argval == "open" and step.opcode in dis.hasname:
            calls = (
                i
                for i in range(at, len(steps))
                if steps[i].opname.startswith("CALL") and _start(steps[i]) == _start(step)
            )
            constants = takewhile(lambda each: each.opname == "LOAD_CONST", reversed(steps[at : next(calls, at)]))
            if not any(each.argval in _WRITING_MODES for each in constants):
                return False
    return True


def _start(step: dis.Instruction) -> Any:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _of_instance(value: Any) -> Iterator[Any]:
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a lock, an open file, a generator: each fails in its own way
        raise _Opaque from None
    if isinstance(recipe, str):  # known by its name alone
        yield from (recipe, _of_module(getattr(value, "__module__", None) or type(value).__module__))
    else:
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _of_module(module: str) -> str:
    """A hash of a module that is edlib's or installed."""
    if is_users(module):
        raise _Opaque
    return source_fingerprint(module) if module.partition(".")[0] == "edlib" else _hash_of_library(module)


def _installed_files(module: str) -> list[str] | None:
    """The file or folders of the package that holds `module`, if it is installed. It need not be imported."""
    package = module.partition(".")[0]
    if package in ("", "__main__"):
        return None
    spec = getattr(sys.modules[package], "__spec__", None) if package in sys.modules else find_spec(package)
    if spec is None:
        return None
    if spec.origin in ("built-in", "frozen"):
        return []
    places = list(spec.submodule_search_locations or [spec.origin or ""])
    return places if all(any(map(Path(place).is_relative_to, _INSTALLED)) for place in places) else None


def _hash_of_library(module: str) -> str:
    return _hash_of_files(*_installed_files(module) or ())


@cache
def _hash_of_files(*places: str) -> str:
    """By sizes and times and not by version, which stays the same when a package in progress is installed again."""
    files = [file for place in map(Path, places) for file in (place.rglob("*") if place.is_dir() else [place])]
    code = [(str(file), file.stat()) for file in sorted(files) if file.suffix in (".py", ".so", ".pyd")]
    return key([(name, stat.st_size, stat.st_mtime_ns) for name, stat in code])


@cache
def _library_versions() -> list[str]:
    return [version(library) for library in _LIBRARIES]


def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    path = _PACKAGE.joinpath(*parts)
    files = (file for file in (path / "__init__.py", path.with_suffix(".py")) if package == "edlib" and file.is_file())
    return next(files, None)


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    """The module's syntax tree, and the modules of edlib that it imports."""
    if (path := _source_file(module)) is None:
        raise ValueError(f"{module} is not a module of edlib")
    with PARSING:
        tree, imports = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module and _source_file(node.module):
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            imports += [name if _source_file(name) else node.module for name in inner]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree), imports
