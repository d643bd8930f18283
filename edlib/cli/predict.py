"""`edlib predict`: label image files with a saved model."""

from collections.abc import Callable, Sequence
from pathlib import Path

from edlib.data import find_cells, left_out_lines
from edlib.errors import InputError
from edlib.model_file import read_model
from edlib.study.review.labelled import Labelled
from edlib.study.review.page import publishing_page
from edlib.writing import is_as_sealed, refuse_to_replace, seal, write_columns


def predict_files(
    model: Path,
    images: Sequence[Path],
    out: Path,
    *,
    objects: bool,
    scale: float | None,
    report: Path | None,
    n_jobs: int | None,
    tell: Callable[[str], object],
) -> None:
    """If any file is unusable, name them all and write nothing."""
    _refuse_edited(out)
    if (
        report
        and out.absolute().parent == report.absolute()
        and out.name in ("counts.csv", "index.html", "index.ipynb")
    ):
        raise InputError(f"--out: {out} is one of the report's own files. Choose another name")
    trained = read_model(model).magnified(scale or 1)
    sources, left_out = find_cells(images, objects=objects)
    for line in left_out_lines(left_out):
        tell(line)
    if not sources:
        raise InputError(f"{', '.join(map(str, images))}: no PNG, JPEG, BMP or TIFF images to label")
    with publishing_page(report, "counts.csv") as page:
        labelled = Labelled.run(trained, sources, n_jobs)
        _refuse_edited(out)  # again, since labelling can take long
        write_columns(out, labelled.labels())
        seal(out)
        unfamiliar = int(labelled.found.unfamiliar.sum())
        rest = f", {unfamiliar:,} unfamiliar and left without a label" if unfamiliar else ""
        tell("\n".join([*labelled.remarks, f"{out}: {len(sources) - unfamiliar:,} labelled{rest}"]))
        if page:
            write_columns(page.table, labelled.counts())
            given = {"model": str(model), "images": list(map(str, images)), "objects": objects, "scale": scale}
            page.write("11-counts", given | {"jobs": n_jobs}, labelled)
    if report:
        tell(str((report / "index.html").absolute()))


def _refuse_edited(out: Path) -> None:
    refuse_to_replace(out, unless=is_as_sealed, kind="a file of predictions as edlib wrote it: it may have been edited")
