"""Methods from a user's own file or package."""

import re
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from edlib.errors import InputError

ADDRESS = re.compile(r"(?P<place>.+\.py|[\w.]+):(?P<name>\w+)")  # mine.py:model, or package.module:model
_NEIGHBOURS: set[str] = set()  # the modules that the last file imported from its own folder


def short_name(address: str) -> str:
    """What results call a method: its address without the folders, which differ from one machine to the next."""
    return re.split(r"[/\\]", address)[-1]


def load_object(address: str) -> Any:
    """Run the file or import the module, and return the object that `address` names in it."""
    place, _, name = address.rpartition(":")
    if place.endswith(".py") and not Path(place).expanduser().is_file():
        raise InputError(f"method {address}: there is no file {place}")
    try:
        module = _run(Path(place).expanduser().absolute()) if place.endswith(".py") else _import(place)
    except Exception as error:  # it is the user's code, and may raise anything
        raise InputError(f"method {address} cannot be loaded: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        raise InputError(f"method {address}: {place} defines nothing called {name}")
    return getattr(module, name)


def _import(name: str) -> ModuleType:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return import_module(name)


def _run(file: Path) -> ModuleType:
    """Afresh each time, with the modules beside it: an edit must show, and each method may have a helpers.py."""
    while _NEIGHBOURS:
        sys.modules.pop(_NEIGHBOURS.pop(), None)
    sys.path[:] = [str(file.parent), *(place for place in sys.path if place != str(file.parent))]  # as for a script
    invalidate_caches()
    module, before = ModuleType("_edlib_method_" + re.sub(r"\W", "_", file.stem)), set(sys.modules)
    module.__file__, sys.modules[module.__name__] = str(file), module
    try:
        exec(compile(file.read_bytes(), file.name, "exec"), vars(module))
    finally:
        for name in sys.modules.keys() - before - {module.__name__}:
            beside = file.with_name(name.partition(".")[0])
            found = Path(getattr(sys.modules[name], "__file__", None) or "")
            if found.is_relative_to(beside) or found == beside.with_suffix(".py"):
                _NEIGHBOURS.add(name)
    return module
