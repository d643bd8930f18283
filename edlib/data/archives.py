"""The public datasets: where they come from, and how a copy is fetched and checked."""

import hashlib
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from edlib.data.files import LeftOut, walk
from edlib.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Archive:
    """A zip file of class folders."""

    title: str
    credit: str
    url: str
    zip_sha256: str | None = None
    counts: dict[str, int]  # images used from each class
    content_digest: str  # of those images: see content_digest()
    subset: bool = False  # whether the archive holds more than we use
    within: str = ""  # the folder of the archive that holds them, if others have class folders too
    group_pattern: str = ""  # matches the start of a file's name, and captures the parts that make its group
    default_split: str = "random"
    read_scale: float = 1.0

    def group_of(self, file: Path) -> str | None:
        found = self.group_pattern and re.match(self.group_pattern, file.name)
        return "-".join(found.groups()) if found else None


ARCHIVES = {
    "herlev": Archive(
        title="Herlev pap smears",
        credit=(
            'Jantzen, Norup, Dounias and Bjerregaard, "Pap-smear benchmark data for pattern classification", '
            "2005. Labelled by cyto-technicians and doctors at Herlev University Hospital."
        ),
        url="https://mde-lab.aegean.gr/images/stories/docs/smear2005.zip",
        counts={
            "carcinoma_in_situ": 150,
            "light_dysplastic": 182,
            "moderate_dysplastic": 146,
            "normal_columnar": 98,
            "normal_intermediate": 70,
            "normal_superficiel": 74,
            "severe_dysplastic": 197,
        },
        content_digest="b128546057292bb33aef41557764d294925e59cbed27c370a47f88075bbf9c6f",
        group_pattern=r"([^-]+)-",  # but the paper splits it at random
    ),
    "pbc": Archive(
        title="PBC blood cells",
        credit=(
            "Acevedo, Merino, Alférez, Molina, Boldú and Rodellar, Data in Brief 30:105474, 2020, "
            "doi:10.17632/snkd93bnjr.1, CC BY 4.0. "
            "Labelled by clinical pathologists at the Hospital Clínic of Barcelona. We use 2,000 of the 17,092 cells."
        ),
        url=(
            "https://data.mendeley.com/public-files/datasets/snkd93bnjr/files/"
            "2fc38728-2ae7-4a62-a857-032af82334c3/file_downloaded"
        ),
        zip_sha256="6c50b82d1ab499b0b5a6beda0d0f75e6013df4a7233f116da354351ac10ca4f8",
        counts={
            "basophil": 250,
            "eosinophil": 250,
            "erythroblast": 250,
            "ig": 250,
            "lymphocyte": 250,
            "monocyte": 250,
            "neutrophil": 250,
            "platelet": 250,
        },
        content_digest="ab2736823a1395f1a43f0a804ccceb8b930a04eed9da12dc9d42a5e6b46b1c3b",
        subset=True,
        read_scale=0.4,
    ),
    "mitocheck": Archive(
        title="MitoCheck nuclei",
        credit=(
            "Tomkinson, Kern, Mattson and Way, doi:10.1101/2024.03.13.584858, CC BY 4.0, with crops by Thomas Walter. "
            "Labelled by the MitoCheck consortium."
        ),
        url="https://github.com/WayScience/phenotypic_profiling/archive/92e4025d83b556194ebabf5d71f598b9b66a12a7.zip",
        counts={
            "ADCCM": 99,
            "Anaphase": 85,
            "Apoptosis": 308,
            "Binuclear": 346,
            "Elongated": 110,
            "Folded": 58,
            "Grape": 99,
            "Hole": 114,
            "Interphase": 420,
            "Large": 80,
            "Metaphase": 74,
            "MetaphaseAlignment": 176,
            "OutOfFocus": 325,
            "Polylobed": 473,
            "Prometaphase": 345,
            "SmallIrregular": 165,
        },
        content_digest="cd6b5394e1bab94590697890f5c9eaa0f63234c60cb2d998059836207b4a64e5",
        within="mitocheck_single_cell_sample_images",
        group_pattern=r"PL(.+?)--.*___P(\d+)_",  # a plate and a well make a movie
        default_split="grouped",
    ),
    "tcell": Archive(
        title="Autofluorescent T cells",
        credit="Images and labels by Wang, Walsh, Skala and Gitter, J Biophotonics 13:e201960050, 2020.",
        url=(
            "https://raw.githubusercontent.com/gitter-lab/t-cell-classification/"
            "e51c288057d7d9acdc4ccaa427474a96e86cc8ff/images/sample_images.zip"
        ),
        zip_sha256="3f3c2f08af55ea87523a5c09d532c860401273554fe10ed6af7b49f59ffb85f3",
        counts={"activated": 302, "quiescent": 550},
        content_digest="88260d8164e2d7b99d669965fb8746bc823ddd68e5583e3897d3065a7f3e79c3",
        within="original",
        group_pattern=r"[^_]+_([^_]+)_",  # the donor
        default_split="grouped",
    ),
}


def content_digest(files: list[Path]) -> str:
    """The SHA-256 of the files' sorted SHA-256s, which survives repacking and renaming."""
    return _sha256("".join(sorted(_sha256(file.read_bytes()) for file in files)).encode())


def fetch(archive: Archive, folder: Path) -> tuple[list[Path], LeftOut]:
    """Return the checked images in ``folder`` and what was left out, downloading if it has none."""
    if not (folder.is_dir() and walk(folder)[0]):
        _download(archive, folder)
    return _select(archive, folder, f"{folder} (remove it to download a new copy)")


def _select(archive: Archive, folder: Path, source: str) -> tuple[list[Path], LeftOut]:
    found, left_out = walk(folder)
    found = [file for file in found if archive.within in file.relative_to(folder).parts] or found
    left_out += [(file, "not in a class folder") for file in found if file.parent.name not in archive.counts]
    files: list[Path] = []
    for label, count in archive.counts.items():
        members = [file for file in found if file.parent.name == label]
        if archive.subset:
            # Ordering by a hash of the name draws a fair sample that needs no list and no seed.
            members.sort(key=lambda file: _sha256(file.name.encode()))
            if extra := members[count:]:
                left_out.append((extra[0].parent, f"{len(extra)} images outside the subset"))
            members = members[:count]
        files += sorted(members, key=lambda file: file.name)
    have = Counter(file.parent.name for file in files)
    wrong = [f"{label} has {have[label]} images, not {n}" for label, n in archive.counts.items() if have[label] != n]
    if wrong or content_digest(files) != archive.content_digest:
        cause = "; ".join(wrong) or "at least one image differs from the published one"
        raise InputError(f"{source} is not a true copy of {archive.title}: {cause}")
    return files, left_out


def _download(archive: Archive, folder: Path) -> None:
    import pooch  # slow to import, and seldom needed

    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Hidden until it is checked, so that an interrupted download is never taken for the dataset.
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder) as scratch:
            packed = pooch.retrieve(archive.url, archive.zip_sha256, fname="archive.zip", path=scratch)
            unpacked = Path(scratch, "images")
            with zipfile.ZipFile(packed) as opened:
                opened.extractall(unpacked)
            _select(archive, unpacked, "the download")
            if not walk(folder)[0]:  # another run may have finished first
                unpacked.replace(folder / "images")
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{archive.title}: there are no images in {folder}, and the download failed.\n"
            f"Fetch {archive.url}\nand unzip it into {folder}, "
            f"or point --data or EDLIB_DATA at a folder that has {folder.name}/ in it.\nCause: {error}"
        ) from error


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
