"""Choose the column of a manifest that says which cells are related."""

import re
from pathlib import Path

from edlib.errors import InputError

GROUP_WORDS = "patient|donor|subject|mouse|animal|specimen|sample|slide|coverslip|plate|well|movie|batch"
NO_GROUPS = "none"
_GROUP_COLUMN = re.compile(rf"(?:(?:image_)?metadata_)?(?:group|{GROUP_WORDS})s?[-_ .]*(?:id|no\.?|nr|number|name|#)?")


def choose_group_column(header: list[str], wanted: str | None, manifest: Path) -> tuple[str | None, list[str]]:
    """Return the group's column in a lower-case header, if it has one, and a note that says so."""
    likely = [column for column in header if _GROUP_COLUMN.fullmatch(column)]
    wanted = wanted and wanted.strip().lower()
    if wanted in header:
        chosen = wanted
    elif wanted == NO_GROUPS:
        chosen = None
    elif "group" in header:
        chosen = "group"
    elif len(likely) > 1 and not wanted:
        raise InputError(
            f"{manifest} has several columns that could be the group: {', '.join(likely)}. Set group_column to the one "
            f"whose cells must stay on one side of a split, usually the widest, or to {NO_GROUPS}."
        )
    else:
        chosen = likely[0] if len(likely) == 1 else None
    others = ", ".join(column for column in likely if column != chosen)
    if not chosen:
        return None, [f"No column of {manifest.name} is the group; not used: {others}"] if others else []
    return chosen, [f"The group is the column {chosen} of {manifest.name}" + (f"; not used: {others}" * bool(others))]
