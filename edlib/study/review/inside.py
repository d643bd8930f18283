"""The parts of the review page that look inside ED+."""

from collections.abc import Sequence

import matplotlib
import numpy as np

from edlib import ed_plus
from edlib.study.report.gallery import COLOURS, gallery, grey_picture, picture
from edlib.study.report.show import figure, say
from edlib.study.review import charts
from edlib.study.review.validated import Validated

_ZONE_COLOURS = np.array([COLOURS[name] for name in ("orange", "yellow", "sky blue")] + [(128, 128, 128)])
_NEIGHBOURS, _TILES = 3, 12


def more_labels(review: Validated) -> None:
    counts, accuracy = ed_plus.learning_curve(review.held_out.vectors, review.y, review.folds, review.trained.seed)
    if len(counts) < 2:
        return
    say("## Would more labels help?")
    figure(
        charts.curve(counts, accuracy, "labelled cells", marker="o"),
        caption="A quick stand-in for the classifier, trained on some of the labels. Read the slope, not the level."
        " Its vectors were shaped by all the labels, which flatters the left end.",
        alt="Accuracy against the number of labelled cells.",
    )
    rise = 100 * (accuracy[-1] - accuracy[-2])
    say(
        f"Going from {counts[-2]:,} labels to {counts[-1]:,} changed the accuracy by {rise:+.1f} points. "
        + (
            "**The curve is still rising, so more labels would probably help.**"
            if rise >= 1
            else "**The curve is nearly flat, so more labels of the same kind may help little.**"
        )
    )


def explanations(review: Validated, images: Sequence[np.ndarray], n_jobs: int | None) -> None:
    """Two cells that it got wrong, and a typical cell of the commonest classes."""
    trained, y, vectors = review.trained, review.y, review.held_out.vectors
    common = np.argsort(-np.bincount(y), kind="stable")[:3]
    typical = [own[len(own) // 2] for own in (review.suspects[y[review.suspects] == each] for each in common)]
    say(
        "## What does it look at?\n\nED+ finds the main blob of each cell and lays *zones* round it: orange inside,"
        " yellow on its edge, blue near it and grey far off. The *evidence* shows what happens when each region is"
        " painted out: orange regions speak for the class that the saved classifier gives the cell, and purple ones"
        " against. Last come the training cells that it finds most alike."
    )
    for cell in dict.fromkeys([*(each for each in review.suspects[:2] if not review.right[each]), *typical]):
        image = images[cell]
        _, zones = ed_plus.blob_and_zones(image, trained.settings.true_colour)
        evidence = ed_plus.evidence_map(trained.model, image, tiles=_TILES, n_jobs=n_jobs)
        shades = 255 * matplotlib.colormaps["PuOr_r"](0.5 + evidence / (2 * np.abs(evidence).max() + 1e-9))[..., :3]
        answer = trained.classes[trained.model.assess([image], n_jobs).best[0]]
        distances = np.linalg.norm(vectors - vectors[cell], axis=1)
        nearest = [each for each in np.argsort(distances, kind="stable")[: _NEIGHBOURS + 1] if each != cell]
        gallery(
            [
                (picture(image, trained.settings), ["the cell"]),
                (grey_picture(image, _ZONE_COLOURS[zones], 0.45), ["its zones"]),
                (grey_picture(image, shades, 0.75), [f"evidence for {answer}"]),
                *(
                    (
                        picture(images[each], trained.settings),
                        [f"alike: {review.data.labels[each]}", review.data.paths[each]],
                    )
                    for each in nearest[:_NEIGHBOURS]
                ),
            ],
            caption=f"{review.data.paths[cell]}, labelled {review.data.labels[cell]}."
            f" Without that label, it was taken for {trained.classes[review.held_out.best[cell]]}.",
        )
