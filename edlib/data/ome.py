"""Read from OME-XML what each page of one TIFF file holds.

tifffile would gather a whole set of files into one array. Here each file stands alone.
"""

from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np


class Plane(NamedTuple):
    """A page's place in an OME set."""

    image: int
    z: int
    time: int
    channel: int
    name: str  # the channel's, or ""


def planes(xml: str, file_name: str, pages: int) -> dict[int, Plane]:
    """Return the plane for each page number that the XML gives to this file."""
    root = ElementTree.fromstring(xml)
    found: dict[int, Plane] = {}
    for image, pixels in enumerate(root.findall("{*}Image/{*}Pixels")):
        channels = pixels.findall("{*}Channel")
        names = [channel.get("Name", "").strip() for channel in channels]
        size = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in "ZTC"}
        size["C"] = max(1, size["C"] // (int(channels[0].get("SamplesPerPixel", 1)) if channels else 1))
        axes = pixels.get("DimensionOrder", "XYCZT")[:1:-1]  # slowest first
        shape = [size[axis] for axis in axes]
        for run in pixels.findall("{*}TiffData"):
            owner = run.find("{*}UUID")
            if owner is not None and owner.text != root.get("UUID") and owner.get("FileName") != file_name:
                continue
            page = int(run.get("IFD", 0))
            count = int(run.get("PlaneCount", 1 if "IFD" in run.attrib else pages))
            first = int(np.ravel_multi_index([int(run.get(f"First{axis}", 0)) for axis in axes], shape))
            for step in range(min(count, pages - page, int(np.prod(shape)) - first)):
                at = dict(zip(axes, map(int, np.unravel_index(first + step, shape)), strict=True))
                name = names[at["C"]] if at["C"] < len(names) else ""
                found[page + step] = Plane(image, at["Z"], at["T"], at["C"], name)
    return found
