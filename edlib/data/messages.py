"""Say something about many files in few lines."""

from collections import defaultdict
from collections.abc import Sequence

from edlib.errors import InputError

_MOST_LINES = 100


def listed(start: str, problems: Sequence[str]) -> str:
    """An opening line, and an indented line for each problem."""
    rest = [f"and {len(problems) - _MOST_LINES:,} more"] if len(problems) > _MOST_LINES else []
    return "\n  ".join([start, *problems[:_MOST_LINES], *rest])


def refuse(problems: Sequence[str], what: str) -> None:
    """Raise one error that lists the problems, if there are any."""
    if problems:
        raise InputError(listed(f"{counted(len(problems), 'file')} {what}:", problems))


def counted(count: int, noun: str) -> str:
    """A number with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(names: Sequence[object]) -> str:
    """The first of several names, and how many follow."""
    return f"{names[0]} and {len(names) - 1:,} more" if len(names) > 1 else str(names[0])


def left_out_lines(left_out: list[tuple[str, str]]) -> list[str]:
    """Sum up what was left out.

    Parameters
    ----------
    left_out : list of (path, reason)

    Returns
    -------
    list of str
        A line for each reason.

    Examples
    --------
    >>> left_out_lines([("a-d.png", "mask"), ("b-d.png", "mask")])
    ['Left out a-d.png and 1 more: mask']
    """
    by_reason = defaultdict(list)
    for path, reason in left_out:
        by_reason[reason].append(path)
    return [f"Left out {some(paths)}: {reason}" for reason, paths in by_reason.items()]
