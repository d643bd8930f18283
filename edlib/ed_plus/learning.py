"""From labelled images to a model. Each image is embedded once, however many heads are then trained."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from edlib.assessment import Assessment
from edlib.ed_plus.appearance import KINDS, Description, describe
from edlib.ed_plus.calibration import train_head
from edlib.ed_plus.copies import describe_copy
from edlib.ed_plus.embedder import KS, Embedder
from edlib.ed_plus.head import Head
from edlib.ed_plus.model import BATCH, Model
from edlib.ed_plus.ridge import Examples
from edlib.threads import in_batches, in_threads
from edlib.timing import stage
from edlib.training import Folds, Training

_COPIES_EACH, _MOST_COPIES = 4, 6000
_SAMPLE = 1600  # the embedder is learnt from no more images and copies than this


@dataclass(frozen=True)
class Embedded:
    """The vectors of the training images, followed by those of their varied copies."""

    embedder: Embedder
    table: np.ndarray
    originals: np.ndarray  # the image that each row comes from
    training: Training

    @classmethod
    def of(cls, images: Sequence[np.ndarray], training: Training, ks: Sequence[int] = KS) -> Self:
        n, rng, colour = len(images), np.random.default_rng(training.seed), training.true_colour
        originals = np.hstack([np.arange(n), np.resize(rng.permutation(n), min(_COPIES_EACH * n, _MOST_COPIES))])
        sample: dict[int, Description] = {}

        def described(row: int) -> Description:
            how = partial(describe_copy, number=row // n) if row >= n else describe
            return sample.get(row) or training.remember(partial(how, true_colour=colour), images[int(originals[row])])

        def embed(first: int) -> None:
            batch = range(len(originals))[first : first + BATCH]
            table[first : first + BATCH] = embedder.embed([described(row) for row in batch])

        # Half are originals, however many copies there are.
        chosen = [*rng.permutation(n)[: _SAMPLE // 2].tolist(), *range(n, len(originals))][:_SAMPLE]
        with threadpool_limits(1, "blas"):
            with stage("learn"):
                sample = dict(zip(chosen, in_batches(described, chosen, training.n_jobs), strict=True))
                n_channels = np.atleast_3d(images[0]).shape[2]
                embedder = Embedder.learn(list(sample.values()), n_channels, colour, ks, training.seed, training.n_jobs)
            with stage("encode"):
                table = np.empty((len(originals), len(embedder.blocks)), np.float32)
                list(in_threads(embed, range(0, len(originals), BATCH), training.n_jobs))
        return cls(embedder, table, originals, training)

    def head(self, images: np.ndarray | None = None, kinds: Collection[str] = KINDS) -> Head:
        """Trained on the labels of some of the images, with some kinds of descriptor. By default, all of both."""
        y, groups, training = self.training.y, self.training.groups, self.training
        if images is None:
            images = np.arange(len(y))
        else:
            training = replace(training, y=y[images], groups=None if groups is None else groups[images])
        folds = np.full(len(y), -1)
        for fold, (_, held) in enumerate(training.folds):
            folds[images[held]] = fold
        rows = np.flatnonzero(np.isin(self.originals, images))
        originals = self.originals[rows]
        examples = Examples(self.table, rows, originals, y[originals], folds[originals], int(y.max()) + 1)
        with threadpool_limits(1, "blas"), stage("kernel"):
            return train_head(examples, self.embedder, kinds, training.seed, training.n_jobs)

    def assess(self, head: Head, images: np.ndarray) -> Assessment:
        batches = np.array_split(images, len(images) // BATCH + 1)
        return Assessment.joined(
            list(in_threads(lambda rows: head.assess(self.table[rows]), batches, self.training.n_jobs))
        )


def fit(images: Sequence[np.ndarray], training: Training, ks: Sequence[int] = KS) -> Model:
    embedded = Embedded.of(images, training, ks)
    return Model(embedded.embedder, embedded.head())


def fit_and_validate(
    images: Sequence[np.ndarray], training: Training, folds: Folds, ks: Sequence[int] = KS
) -> tuple[Model, Assessment]:
    """`fit`'s model, and each image's assessment by a head that saw no label of its fold.

    The vectors are all the final model's, so that they can be compared. So is the row of an image in no fold.
    """
    embedded = Embedded.of(images, training, ks)
    head = embedded.head()
    result = embedded.assess(head, np.arange(len(images)))
    for known, held in folds:
        own = embedded.assess(embedded.head(known), held)
        result.scores[held], result.best[held], result.unfamiliar[held] = own.scores, own.best, own.unfamiliar
    return Model(embedded.embedder, head), result


def ablation(
    train: Sequence[np.ndarray], test: Sequence[np.ndarray], training: Training
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a name and the classes predicted for `test`: "all", then "only <kind>" and "without <kind>".

    The embedder is learnt once, and the head anew each time. "all" is ED+ itself.
    """
    embedded = Embedded.of(train, training)
    embedder, kinds = embedded.embedder, [kind for kind in KINDS if kind in embedded.embedder.kinds]
    vectors = np.vstack(
        list(in_batches(lambda image: embedder.embed([describe(image, embedder.true_colour)]), test, training.n_jobs))
    )
    choices = {"all": kinds} | {f"only {kind}": [kind] for kind in kinds}
    choices |= {f"without {kind}": [other for other in kinds if other != kind] for kind in kinds}
    for name, chosen in choices.items():
        yield name, embedded.head(kinds=chosen).assess(vectors).best
