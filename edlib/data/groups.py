"""Choose the column of a manifest that says which cells are related."""

import re
from pathlib import Path

from edlib.errors import InputError

GROUP_WORDS = "patient|donor|subject|mouse|animal|specimen|sample|slide|coverslip|plate|well|movie|batch"
NO_GROUPS = "none"
UNGROUPED = "no group: "  # starts the name of the group that an added cell gets if it has none
_GROUP_COLUMN = re.compile(rf"(?:(?:image_)?metadata_)?(?:group|{GROUP_WORDS})s?[-_ .]*(?:id|no\.?|nr|number|name|#)?")


def choose_group_column(header: list[str], wanted: str | None, manifest: Path) -> str | None:
    """Return the group's column in a lower-case header, if it has one."""
    likely = [column for column in header if _GROUP_COLUMN.fullmatch(column)]
    typed, wanted = wanted, (wanted or "").strip().lower()
    if wanted and wanted in header:
        return wanted
    if wanted == NO_GROUPS:
        return None
    if "group" in header:
        return "group"
    if len(likely) > 1 and wanted:
        raise InputError(f"group_column is {typed!r}, which is no column of {manifest}; it has {', '.join(likely)}")
    if len(likely) > 1:
        raise InputError(
            f"{manifest} has several columns that could be the group: {', '.join(likely)}. Set group_column to the one "
            f"whose cells must stay on one side of a split, usually the widest, or to {NO_GROUPS}."
        )
    return likely[0] if likely else None
