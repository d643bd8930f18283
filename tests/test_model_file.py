"""Model files of every format open whole, and damaged ones never reach a compiled loop."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import edlib
from edlib.methods import METHODS

STORED = Path(__file__).parent / "stored"
MODELS = sorted(STORED.glob("*.model"))


@pytest.mark.parametrize("method", METHODS)
def test_format_1_models_still_give_their_scores(method):
    """tests/stored holds files as released versions wrote them. Never write them again: migrate on loading."""
    expected = np.load(STORED / "simulated-images-and-scores.npz")
    model = edlib.load_model(STORED / f"{method}.format-1.model")
    np.testing.assert_allclose(model.class_scores(expected["images"]), expected[method], atol=0.02)


def test_a_format_2_model_still_gives_its_scores_and_knows_its_dimmest_image():
    expected = np.load(STORED / "simulated-images-and-scores.npz")
    model = edlib.load_model(STORED / "ed-m.format-2.model")
    np.testing.assert_allclose(model.class_scores(expected["images"]), expected["ed-m"], atol=0.02)
    with pytest.raises(edlib.InputError, match="darker"):
        model.predict(list(expected["images"] / 255 / 32))


def test_pickled_damaged_and_newer_model_files_are_refused(tmp_path):
    whole = (STORED / "ed-m.format-1.model").read_bytes()
    np.savez(tmp_path / "pickled.npz", header=np.array({"format": 1}, object))
    np.savez(tmp_path / "newer.npz", header=json.dumps({"format": 99}))
    (tmp_path / "cut.npz").write_bytes(whole[:-100])
    (tmp_path / "flipped.npz").write_bytes(whole[:1000] + bytes([whole[1000] ^ 1]) + whole[1001:])
    for name in ("pickled", "cut", "flipped", "newer"):
        with pytest.raises(edlib.InputError, match=f"{name}.npz.*{'upgrade' if name == 'newer' else 'damaged'}"):
            edlib.load_model(tmp_path / f"{name}.npz")


@pytest.mark.parametrize(("number", "n_cases"), [(2, 8), (3, 5)])
def test_stored_models_preprocess_and_score_as_they_did(number, n_cases):
    cases = np.load(STORED / f"simulated-format-{number}-cases.npz")
    names = [name.removesuffix("/images") for name in cases if name.endswith("/images")]
    assert len(names) == n_cases
    for name in names:
        model, images = (
            edlib.load_model(STORED / f"{name.split('/')[0]}.format-{number}.model"),
            cases[f"{name}/images"],
        )
        np.testing.assert_allclose(model.class_scores(images), cases[f"{name}/scores"], atol=0.02)
        if f"{name}/unfamiliar" in cases:
            assert model.unfamiliar(images).tolist() == cases[f"{name}/unfamiliar"].tolist()


def rewritten(path, arrays):
    with open(path, "wb") as file:
        np.savez(file, **arrays)
    return path


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_missing_cut_retyped_or_nan_array_is_refused(path, tmp_path):
    whole = dict(np.load(path))
    for name, array in whole.items():
        if name == "header":
            continue
        faults = [None, array.astype(np.complex64), array[None]]
        faults += [np.delete(array, 0, axis) for axis in range(array.ndim)]
        faults += [array * np.nan] * (array.dtype.kind == "f" and array.size > 0)
        for fault in faults:
            changed = {key: value for key, value in (whole | {name: fault}).items() if value is not None}
            with pytest.raises(edlib.InputError, match=r"bad\.model .* is damaged"):
                edlib.load_model(rewritten(tmp_path / "bad.model", changed))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_any_stored_model_can_be_saved_again(path, tmp_path):
    model = edlib.load_model(path)
    edlib.save_model(model, tmp_path / "again")
    again = edlib.load_model(tmp_path / "again")
    np.testing.assert_equal(again.model_.to_arrays(), model.model_.to_arrays())
    assert again.get_params() == model.get_params() and again.trained_.settings == model.trained_.settings


def test_an_array_that_claims_more_than_the_file_holds_is_not_allocated(tmp_path):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    with zipfile.ZipFile(tmp_path / "huge.model", "w") as archive:
        archive.writestr("weights.npy", claim.getvalue())
    with pytest.raises(edlib.InputError, match="larger than the file"):
        edlib.load_model(tmp_path / "huge.model")


def test_no_flipped_bit_gives_a_traceback_or_other_scores(tmp_path):
    whole = (STORED / "kmeans.format-1.model").read_bytes()
    expected = edlib.load_model(STORED / "kmeans.format-1.model").model_.to_arrays()
    refused = 0
    for place in np.random.default_rng(0).integers(8 * len(whole), size=400):
        flipped = bytearray(whole)
        flipped[place // 8] ^= 1 << place % 8
        (tmp_path / "model").write_bytes(flipped)
        try:
            np.testing.assert_equal(edlib.load_model(tmp_path / "model").model_.to_arrays(), expected)
        except edlib.InputError:
            refused += 1
    assert refused > 300


def test_a_header_cannot_name_code_to_run(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    arrays = dict(np.load(STORED / "ed-m.format-2.model"))
    header = json.loads(str(arrays["header"])) | {"method": f"{tmp_path / 'mine.py'}:model"}
    with pytest.raises(edlib.InputError, match="damaged"):
        edlib.load_model(rewritten(tmp_path / "model", arrays | {"header": json.dumps(header)}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("arrays", [{"fits_header": [1]}, {"header": [1], "data": [2]}, {"header": "{}"}])
def test_a_users_own_arrays_are_never_overwritten(tmp_path, arrays):
    before = rewritten(tmp_path / "mine.npz", arrays).read_bytes()
    with pytest.raises(edlib.InputError, match="exists and is not an edlib model"):
        edlib.save_model(edlib.load_model(MODELS[0]), tmp_path / "mine.npz")
    assert (tmp_path / "mine.npz").read_bytes() == before
