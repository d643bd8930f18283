import hashlib
import io
import socket
import threading
import zipfile
from collections import Counter
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image

from edlib.data import load_dataset, load_datasets_as_one
from edlib.data.archives import ARCHIVES
from edlib.data.medmnist import MEDMNIST
from edlib.errors import InputError


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def bmp(value):
    content = io.BytesIO()
    Image.fromarray(np.full((10, 10), value, np.uint8)).save(content, "BMP")
    return content.getvalue()


@pytest.fixture(autouse=True)
def closed_port(monkeypatch):
    """Point every archive at a port of ours that refuses, so that no test can reach the real address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}/cells.zip"
        for name in ARCHIVES:
            monkeypatch.setitem(ARCHIVES, name, replace(ARCHIVES[name], url=url))
        for name in MEDMNIST:
            monkeypatch.setitem(MEDMNIST, name, MEDMNIST[name]._replace(url=url))
        yield url


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a zip of `files` as a named dataset whose true content is the files `used`."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(name, files, used, **changes):
        with zipfile.ZipFile(tmp_path / "cells.zip", "w") as archive:
            for path, content in files.items():
                archive.writestr(f"outer/inner folder/{path}", content)
        facts = {
            "url": f"http://127.0.0.1:{server.server_port}/cells.zip",
            "zip_sha256": sha256((tmp_path / "cells.zip").read_bytes()),
            "counts": Counter(path.split("/")[0] for path in used),
            "content_digest": sha256("".join(sorted(sha256(files[path]) for path in used)).encode()),
        }
        monkeypatch.setitem(ARCHIVES, name, replace(ARCHIVES[name], **facts | changes))
        return f"http://127.0.0.1:{server.server_port}"

    yield publish
    server.shutdown()
    server.server_close()


SMEARS = {"a/7-8-001.BMP": bmp(1), "a/7-8-001-d.bmp": bmp(2), "b/9-8-001.BMP": bmp(3)}
CELLS = ["a/7-8-001.BMP", "b/9-8-001.BMP"]


def test_herlev_is_downloaded_once_and_checked_every_time(publish, tmp_path, monkeypatch):
    publish("herlev", SMEARS, CELLS, zip_sha256=None)
    data = load_dataset("herlev", data_dir=tmp_path / "data")
    assert (data.paths, list(data.groups), data.default_split) == (CELLS, ["7", "9"], "random")
    assert data.left_out == [("a/7-8-001-d.bmp", "mask")]
    (tmp_path / "cells.zip").unlink()
    monkeypatch.setenv("EDLIB_DATA", str(tmp_path / "data"))
    assert load_dataset("herlev").digest == data.digest
    cell = next((tmp_path / "data").rglob("9-8-001.BMP"))
    cell.write_bytes(bmp(4))
    with pytest.raises(InputError, match="differs from the published"):
        load_dataset("herlev")
    cell.unlink()
    with pytest.raises(InputError, match="b has 0 images, not 1"):
        load_dataset("herlev")


def test_pbc_is_a_scaled_subset(publish, tmp_path):
    files = {f"{label}/{i}.jpg": bmp(i) for label in "ab" for i in range(5)}
    first = sorted(sorted((f"{i}.jpg" for i in range(5)), key=lambda name: sha256(name.encode()))[:2])
    used = [f"{label}/{name}" for label in "ab" for name in first]
    publish("pbc", files | {"a/.DS_1.jpg": b""}, used)
    data = load_dataset("pbc", data_dir=tmp_path / "data")
    assert (data.paths, data.read_scale, data.images[0].shape, data.groups) == (used, 0.4, (4, 4), None)
    assert ("a", "3 images outside the subset") in data.left_out
    native = load_dataset("pbc", data_dir=tmp_path / "data", native=True)
    assert (native.read_scale, native.images[0].shape) == (1, (10, 10))
    (tmp_path / "new.bmp").write_bytes(bmp(99))
    (tmp_path / "more.csv").write_text("path,label\nnew.bmp,a")
    assert load_datasets_as_one(["pbc", tmp_path / "more.csv"], data_dir=tmp_path / "data").images[-1].shape == (4, 4)


@pytest.mark.parametrize("fault", ["content_digest", "zip_sha256", "not a zip", "not found"])
def test_a_bad_download_leaves_nothing_behind(fault, publish, tmp_path):
    publish("herlev", SMEARS, CELLS, **{"zip_sha256": None} if " " in fault else {fault: "0" * 64})
    if fault == "not a zip":
        (tmp_path / "cells.zip").write_text("<html>Please log in</html>")
    if fault == "not found":
        (tmp_path / "cells.zip").unlink()
    with pytest.raises(InputError, match="the download failed"):
        load_dataset("herlev", data_dir=tmp_path / "data")
    assert not list((tmp_path / "data" / "herlev").iterdir())


def test_offline_says_what_to_fetch_and_where_to_put_it(closed_port, tmp_path):
    with pytest.raises(InputError) as error:
        load_dataset("pbc", data_dir=tmp_path)
    assert f"Fetch {closed_port}\nand unzip it into {tmp_path / 'pbc'}" in str(error.value)


def test_snphep2_must_be_the_papers_split(tmp_path):
    with pytest.raises(InputError, match=r"manifest\.csv with the columns"):
        load_dataset("snphep2", data_dir=tmp_path)
    folder = tmp_path / "snphep2"
    folder.mkdir()
    rows = ["path,label,group,split"]
    for i in range(943):
        (folder / f"{i}.bmp").write_bytes(bmp(i % 256))
        rows.append(f"{i}.bmp,c{i % 5},s{i // 10},{'train' if i < 450 else 'test'}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    data = load_dataset("snphep2", data_dir=tmp_path)
    assert (len(data), data.default_split, data.simulated) == (943, "fixed", False)
    (folder / "manifest.csv").write_text("\n".join([*rows[:-1], "942.bmp,c9,s94,train"]))
    with pytest.raises(InputError, match=r"451 training and 492 test.*6 classes.*both sides: s94"):
        load_dataset("snphep2", data_dir=tmp_path)


@pytest.mark.real_data
def test_the_real_herlev():
    data = load_dataset("herlev")
    assert (len(data), len(set(data.labels)), len(set(data.groups))) == (917, 7, 323)
    assert sum(reason == "mask" for _, reason in data.left_out) == 917
    assert data.digest == "7e89c6fc11d0257267e88ef500055d2f3a7e75b6fc37bc0d76bb17550e81f533"


@pytest.mark.real_data
def test_the_real_pbc():
    data = load_dataset("pbc")
    assert list(Counter(data.labels).values()) == [250] * 8
    assert data.images[0].shape == (145, 144, 3)
    assert data.digest.startswith("4f9903dc74039e94")


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "sizes"), [("mitocheck", (3277, 16, 77)), ("tcell", (852, 2, 6))])
def test_sets_that_are_split_by_their_groups(name, sizes):
    data = load_dataset(name)
    assert (len(data), len(set(data.labels)), len(set(data.groups))) == sizes and data.default_split == "grouped"


def test_only_the_named_folder_of_an_archive_is_used(publish, tmp_path):
    used = {"a/CD3_1_x.png": bmp(1), "b/CD3_2_x.png": bmp(2)}
    others = {f"original/donor/{path}": content for path, content in used.items()} | {"processed/a/CD3_1_y.png": bmp(3)}
    digest = sha256("".join(sorted(map(sha256, used.values()))).encode())
    publish("tcell", others, [], counts={"a": 1, "b": 1}, content_digest=digest)
    data = load_dataset("tcell", data_dir=tmp_path / "data")
    assert (data.paths, data.groups.tolist()) == (list(used), ["1", "2"])


def test_medmnist_is_downloaded_checked_and_given_class_names(publish, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"the download failed.\nFetch http://127"):
        load_dataset("breastmnist", data_dir=tmp_path / "data")
    images, labels = np.arange(3 * 2 * 16, dtype=np.uint8).reshape(3, 2, 4, 4), np.array([[1], [0]])
    parts = {f"{part}_images": images[at] for at, part in enumerate(("train", "val", "test"))}
    np.savez(tmp_path / "b.npz", **parts, train_labels=labels, val_labels=labels, test_labels=labels)
    facts = {
        "url": f"{publish('herlev', SMEARS, CELLS)}/b.npz",
        "md5": hashlib.md5((tmp_path / "b.npz").read_bytes()).hexdigest(),
    }
    monkeypatch.setitem(MEDMNIST, "breastmnist", MEDMNIST["breastmnist"]._replace(**facts))
    data = load_dataset("breastmnist", data_dir=tmp_path / "data")
    assert data.labels.tolist() == ["normal or benign", "malignant"] * 2 and data.default_split == "fixed"
    (tmp_path / "data" / "breastmnist" / "breastmnist.npz").write_bytes(b"other")
    with pytest.raises(InputError, match="not a true copy"):
        load_dataset("breastmnist", data_dir=tmp_path / "data")


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "sizes"), [("breastmnist", (546, 156)), ("pneumoniamnist", (4708, 624))])
def test_the_real_medmnist(name, sizes):
    assert tuple(Counter(load_dataset(name).split).values()) == sizes
