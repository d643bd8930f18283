import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
import sklearn
from commands import command
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import edlib
from edlib.methods import EDM
from edlib.methods.registry import METHODS, Options

STORED = Path(__file__).parent / "stored"


def small(method="ed-m", **options):
    return edlib.EnrichedDictionaryClassifier(method, **{"k_max": 12, "atoms": 8, "random_state": 0} | options)


def test_it_takes_every_option():
    assert set(small().get_params()) == {*Options.model_fields, "method", "random_state", "n_jobs"}


def test_grid_search_and_cross_validation_with_groups(textures):
    search = GridSearchCV(clone(small()), {"method": ["ed-m", "ed-plus"]}, cv=GroupKFold(2))
    search.fit(textures.images, textures.labels, groups=textures.groups)
    assert search.cv_results_["mean_test_score"].min() > 0.5
    scores = search.decision_function(textures.images)
    assert search.predict(textures.images).tolist() == search.classes_[scores.argmax(axis=1)].tolist()


def test_the_transformers_in_a_pipeline_equal_the_classifier(textures):
    svc = SVC(kernel=lambda X, Y: edlib.multichannel_chi2_kernel(X, Y, n_channels=11), break_ties=True)
    steps = edlib.Preprocessor(), edlib.DenseSIFT(), edlib.EnrichedDictionary(range(2, 13), random_state=0), svc
    scores = [
        cross_val_score(model, textures.images, textures.labels, groups=textures.groups, cv=GroupKFold(3))
        for model in (make_pipeline(*steps), small())
    ]
    assert scores[0].tolist() == scores[1].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_two_classes_odd_images_batches_and_reloading(textures, method, tmp_path, monkeypatch):
    images = [*textures.images, np.zeros((30, 30), np.uint8), np.uint8([[7]])]
    y = np.append(textures.labels == "wide", [True, False])
    model = small(method).fit(images, y)
    margins = model.decision_function(images)
    assert np.isfinite(margins).all() and (margins > 0).tolist() == model.predict(images).tolist()
    assert model.score(images, y) > 0.7
    edlib.save_model(model, tmp_path / "model")
    monkeypatch.setattr("edlib.trained.BATCH", 7)
    np.testing.assert_allclose(edlib.load_model(tmp_path / "model").decision_function(images), margins, atol=1e-6)


def test_bad_input_is_named(textures):
    with pytest.raises(edlib.InputError, match=r"method: got 'edm'\. Allowed: kmeans"):
        small("edm").fit(textures.images, textures.labels)
    with pytest.raises(edlib.InputError, match="k_max: got 0"):
        small(k_max=0).fit(textures.images, textures.labels)
    with pytest.raises(edlib.InputError, match="Two or more"):
        small().fit(textures.images, ["a"] * 48)
    with pytest.raises(edlib.InputError, match="none missing"):
        small().fit(textures.images, np.array([*textures.labels[1:], None], object))
    with pytest.raises(edlib.InputError, match="limit for training"):
        small().fit(textures.images[:2] * 10_001, [0, 1] * 10_001)


def in_channel(index):
    return lambda image: image[..., None] * np.eye(3, dtype=np.uint8)[index]


def times(factor):
    return lambda image: image.astype(np.uint16) * factor


@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [
        (in_channel(1), in_channel(0), "signal in channel 0"),
        (times(16), times(257), "too bright"),
        (lambda image: image // 8, lambda image: image, "too bright"),
        (times(257), times(16), "darker than any training image"),
        (times(16), times(1), "darker than any training image"),
    ],
)
def test_another_bit_depth_or_channel_is_not_labelled(textures, tmp_path, trained, given, cause):
    like, unlike = (list(map(form, textures.images)) for form in (trained, given))
    edlib.save_model(small().fit(like, textures.labels), tmp_path / "model")
    model = edlib.load_model(tmp_path / "model")
    with warnings.catch_warnings(action="error"):
        model.predict([*like, like[0] * 0, like[0] // 2])
    with pytest.raises(edlib.InputError, match=f"48 of 48 .* image 0 .*{cause}"):
        model.predict(unlike)
    with pytest.warns(UserWarning, match=f"1 of 49 .* image 48 .*{cause}"):
        model.predict([*like, unlike[0]])
    cv2.imwrite(str(tmp_path / "new.png"), unlike[0][..., ::-1] if unlike[0].ndim == 3 else unlike[0])
    refused = command("predict", tmp_path / "model", tmp_path / "new.png", "--out", tmp_path / "out.csv")
    assert "new.png" in refused.output and cause in refused.output and not (tmp_path / "out.csv").exists()


def test_what_only_ed_plus_can_tell(textures):
    names = "predict_proba", "unfamiliar", "embed", "explain"
    model, new = small("ed-plus", scale=0.8).fit(textures.images[6:], textures.labels[6:]), textures.images[:6]
    assert all(hasattr(model, name) for name in names) and not any(hasattr(small(), name) for name in names)
    assert not hasattr(edlib.load_model(STORED / "ed-plus.format-1.model"), "predict_proba")
    np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)
    assert model.unfamiliar([textures.images[7], 0 * new[0]]).tolist() == [False, True]
    assert len(model.embed(new)) == 6 and model.explain(new[0]).shape == new[0].shape


def test_with_metadata_routing_groups_reach_the_inner_folds(textures, monkeypatch):
    seen, fit = [], EDM.fit
    monkeypatch.setattr(
        EDM, "fit", lambda self, described, known: seen.append(known.groups) or fit(self, described, known)
    )
    with sklearn.config_context(enable_metadata_routing=True):
        cross_val_score(small(), textures.images, textures.labels, cv=GroupKFold(2), params={"groups": textures.groups})
        search = GridSearchCV(make_pipeline(edlib.Preprocessor(), small()), {}, cv=GroupKFold(2))
        search.fit(textures.images, textures.labels, groups=textures.groups)
    assert [len(set(groups)) for groups in seen] == [4, 4, 4, 4, 8]
