"""The ways from one page of a report to the others."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

Links = Sequence[tuple[str, str]]  # text and address


class Site(NamedTuple):
    """What one page shows of the report. The default suits a page that stands alone."""

    here: str = ""
    bar: Links = ()
    folded: Sequence[tuple[str, Links]] = ()  # under their headings
    names: Mapping[str, str] = {}  # from the title of a method or dataset to its page
    within: Mapping[str, Mapping[str, str]] = {}  # the same for the text under a dataset's heading
