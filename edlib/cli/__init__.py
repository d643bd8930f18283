"""The `edlib` command."""

from edlib.cli.commands import main

__all__ = ["main"]
