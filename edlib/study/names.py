"""Names that are safe in files and links."""

import re


def slug(name: str) -> str:
    """A name that is safe in a file's name and in a link.

    >>> slug("kmeans++"), slug("My cells <2>")
    ('kmeanspp', 'my-cells-2')
    """
    return re.sub(r"\W+", "-", name.lower().replace("+", "p")).strip("-")[:60] or "images"
