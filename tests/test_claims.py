"""Verdicts, and the audit's extra runs."""

from dataclasses import replace

import numpy as np
import pytest

from edlib import paper_accuracy
from edlib.data.listing import USERS_CREDIT
from edlib.descriptors import Patches
from edlib.study.analyses import audit, claims, pyramids, variants
from edlib.study.analyses.whole import run_whole
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.report import answers, intervals
from edlib.study.results import Results
from edlib.study.statistics import Estimate, estimate

SMALL = Params(k_max=8, k_points=[4, 8], repeats=4, atoms=4)


@pytest.fixture(scope="module")
def results(textures):
    return Evaluator(Cache(None)).run(textures, SMALL)


def rigged(results, right, **changes):
    """The results as another dataset's, in which a method at a K gets `right(method, K)` test images right."""
    data, trials = replace(results.datasets[0], **{"simulated": False} | changes), []
    for trial in results.trials:
        hit = np.arange(len(trial.truth)) < np.array([[right(trial.method, K)] for K in trial.ks])
        trials.append(replace(trial, data=data, predicted=np.where(hit, trial.truth, (trial.truth + 1) % 3)))
    return Results(trials)


@pytest.mark.parametrize(
    ("low", "high", "direction", "size"),
    [
        (1, 9, "supported", "supported"),
        (9, 12, "supported", "supported"),
        (1, 5, "supported", "contradicted"),
        (-1, 9, "inconclusive", "inconclusive"),
        (-1, 5, "inconclusive", "contradicted"),
        (-5, -1, "contradicted", "contradicted"),
    ],
)
def test_direction_and_size_are_judged_apart(low, high, direction, size):
    measured = Estimate((low + high) / 2, low, high, 0.5, 1, 2)
    assert (claims.direction(measured), claims.size(measured, 8.5)) == (direction, size)


def test_one_split_decides_nothing():
    once = estimate(np.array([5.0]), 1)
    assert claims.direction(once) == claims.size(once, 8.5) == "inconclusive"


def test_the_four_measures_from_the_predictions(results):
    found = claims.measures(rigged(results, lambda method, K: 18 if method == "ed-m" else 12), "ed-m", "kmeans++")
    many, one = (paper_accuracy(np.zeros(24), np.arange(24) >= right, n_classes=3) for right in (18, 12))
    assert [each.mean for each in found.values()] == pytest.approx([100 * (many - one), 100 * (many / one - 1), 25, 50])


def test_claims_follow_the_predictions(results):
    ranks = {"ed-m": 20, "ed-c": 18, "ed-mrs": 18, "kmeans": 12, "kmeans++": 12, "scspm": 22}
    part = rigged(results, lambda method, K: ranks.get(method, 14 - (K or 0)))
    for trial in part.trials:
        vars(trial)["seconds"] = np.full_like(trial.seconds, {"ed-m": 8, "ed-mrs": 2}.get(trial.method, 1))
    found = {claim.text: claim.measure(part) for passage in claims.PASSAGES for claim in passage.claims}
    unsupported = {text: claims.direction(each) for text, each in found.items() if each.low <= 0}
    beaten = {f"{name} beats ScSPM": "contradicted" for name in ("ED-M", "ED-C", "ED-MRS")}
    assert unsupported == beaten | {"ED-C beats ED-MRS": "inconclusive"}
    assert np.exp(
        [found["ED-MRS is faster than ED-M"].mean, found["ED-M is slower than k-means"].mean]
    ) == pytest.approx([4, 8])
    assert claims.at_every_k(part, ("kmeans", "ed-c")) == ("supported", 2)
    for right, expected in ((10, "inconclusive"), (11, "contradicted")):
        crossing = rigged(results, lambda method, K, right=right: 10 if method == "ed-m" else {4: right}.get(K, 5))
        assert claims.at_every_k(crossing, ("kmeans",)) == (expected, 1)


def test_the_answer_counts_real_datasets_and_needs_every_rule_for_k(results):
    def study(*gains, at_4=0):
        parts = [
            rigged(results, lambda m, K, by=by: 12 + (m == "ed-m") * (by if K == 8 else at_4 or by), name=f"{n}")
            for n, by in enumerate(gains)
        ]
        simulated = rigged(results, lambda method, K: 24 * (method != "ed-m"), name="sim", simulated=True)
        return Results([trial for part in (*parts, simulated) for trial in part.trials])

    assert "**Many dictionaries do beat one, across 3 real datasets**. ED-M is ahead on 3" in answers.answer(
        study(5, 6, 7)
    )
    assert "cannot tell if many" in answers.answer(study(1, 1, 12))
    assert "One dictionary beats many" in answers.answer(study(-5, -6, -7))
    assert "cannot tell if many" in answers.answer(study(-1, 0, 1, at_4=9))  # only K picked on the test set shows it
    assert "across" not in answers.answer(study(5, 6)) and "no evidence" in answers.answer(study())
    labels = [label.get_text() for label in intervals.forest(study(5, 6, 7)).axes[0].get_yticklabels()]
    assert labels[-1] == "all 3" and len(labels) == 6


def test_only_the_papers_own_images_test_its_figures(results):
    def answer(credit):
        return answers.answer(rigged(results, lambda method, K: 12, name="herlev", credit=credit))

    assert "8.5% is contradicted" in answer("Jantzen") and "8.5" not in answer(USERS_CREDIT)


def test_the_audit_takes_any_points_and_a_users_method_among_the_pages(textures):
    params = Params(k_points=[5], methods=["ed-m", "mine.py:model"], method_pages=["mine.py:model"])
    assert {each.params.points for each in variants.of_the_audit([textures], params)} == {(5,)}


def test_no_grouped_run_is_planned_where_groups_cannot_be_kept_whole(textures):
    params = SMALL.but(split="random")
    for groups, expected in ((textures.groups, 2), (textures.labels, 0)):
        datasets = [replace(textures, groups=groups)]
        planned = [*variants.of_ed_plus(datasets, params), *variants.of_the_audit(datasets, params)]
        assert sum(each.params.split == "grouped" for each in planned) == expected


def test_pyramid_counts_worked_on_paper():
    rows = np.uint8([[0], [9], [9]])
    image = Patches(rows, np.float32([[0.1, 0.1], [0.6, 0.1], [1.0, 1.0]]))
    [[counts]] = pyramids.pyramid_counts([image], [rows[:2]], 1)
    filled = {(cell, word): n for (cell, word), n in np.ndenumerate(counts.reshape(21, 2)) if n}
    whole, quarters, sixteenths = {(0, 0): 1, (0, 1): 2}, [(1, 0), (2, 1), (4, 1)], [(5, 0), (7, 1), (20, 1)]
    assert filled == whole | dict.fromkeys(quarters + sixteenths, 1)


def test_a_pyramid_of_one_level_is_plain_ed_m(textures, monkeypatch):
    monkeypatch.setattr(pyramids, "PYRAMID", (1,))
    both = Evaluator(Cache(None)).run(textures, SMALL.but(methods="ed-m"), more={"p": pyramids.PyramidEDM(k_max=8)})
    assert np.array_equal(np.hstack(both.hits("p")), np.hstack(both.hits("ed-m", 8)))


def test_the_audit_finds_layout_where_only_layout_tells_the_classes(textures):
    rng, images = np.random.default_rng(0), np.zeros((48, 128, 128), np.uint8)
    for index, image in enumerate(images):
        image[40:48, (40, 80)[index % 2] :][:, :8] = rng.integers(100, 256, (8, 8))
    data = replace(textures, images=list(images), labels=np.array(["left", "right"] * 24))
    found = run_whole(Evaluator(Cache.default()), [data], SMALL.but(repeats=4, pages=["audit"]))
    scores = audit.layouts(found, data.name).set_index("patches").loc[variants.OURS]
    assert (scores["with"] == 100).all() and (scores["without"] < 70).all()
    assert "mostly from layout" in answers.scspm_lead(found) and audit.ed_c_agreement(found).mean() > 0.9
