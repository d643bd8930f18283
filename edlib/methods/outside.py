"""Methods from a user's own file or package."""

import re
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from edlib.errors import InputError

ADDRESS = re.compile(r"(?P<place>.+\.py|[\w.]+):(?P<name>\w+)")  # mine.py:model, or package.module:model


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
    _search_too(Path.cwd())
    return import_module(name)


def _run(file: Path) -> ModuleType:
    """From its source each time, so that an edit shows even in a notebook that is still open."""
    _search_too(file.parent)
    module = ModuleType("_edlib_method_" + re.sub(r"\W", "_", file.stem))
    module.__file__, sys.modules[module.__name__] = str(file), module
    exec(compile(file.read_bytes(), file.name, "exec"), vars(module))
    return module


def _search_too(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
