"""Runs that are killed, run out of disk, or lose a worker give what an unbroken run gives."""

import errno
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster

from edlib import InputError, load_dataset
from edlib.cli import main
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.protocol import draw_splits, load_methods

PARAMS = Params(k_max=40, repeats=6, atoms=8)


def rows(data, cache, **options):
    return Evaluator(cache, **options).run(data, PARAMS).rows.drop(columns="seconds")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_run_resumes(texture_folder, tmp_path, how):
    cache, settings = Cache.default(), ["--set", "k_max=40", "--set", "repeats=6", "--set", "atoms=8"]
    arguments = [sys.executable, "-m", "edlib", "run", "paper", "--dataset", texture_folder, "--out", tmp_path / "out"]
    with subprocess.Popen(
        [*arguments, *settings], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as run:
        wait_until(lambda: len(cache.files()) > 80)
        run.send_signal(how)
    assert run.returncode != 0 and not (tmp_path / "out" / "index.html").exists()
    saved = {path: path.stat().st_mtime_ns for path in cache.files()}
    data = load_dataset(texture_folder)
    pd.testing.assert_frame_equal(rows(data, cache), rows(data, Cache(None)))
    assert saved == {path: path.stat().st_mtime_ns for path in saved} and len(cache.files()) > len(saved)
    assert len(cache.files()) < 6 * 60  # so the resumed run found the killed one's entries


def test_a_full_disk_is_named_and_the_run_resumes(textures, monkeypatch):
    cache, write = Cache.default(), Path.write_bytes

    def fill_up(path, content):
        if len(cache.files()) < 60:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space.*EDLIB_CACHE") as caught:
        patch.setattr(Path, "write_bytes", fill_up)
        rows(textures, cache)
    assert str(cache.folder) in str(caught.value) and not list(cache.folder.rglob("*.part"))
    pd.testing.assert_frame_equal(rows(textures, cache), rows(textures, Cache(None)))


def test_the_cache_can_be_seen_and_cleared(own_cache):
    Cache.default().put("ab" * 20, {"x": [1]})
    (own_cache / "ab" / "mine.edlib").write_text("not an entry")
    assert "1 entries" in CliRunner().invoke(main, ["cache"]).output
    assert CliRunner().invoke(main, ["cache", "--clear"]).exit_code == 0
    assert [path.name for path in own_cache.glob("*/*")] == ["mine.edlib"]


def test_a_cluster_that_loses_a_worker_gives_the_same_results(textures, own_cache):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            def busy():
                workers = list(cluster.scheduler.workers.values())
                return [w.address for w in workers if any("solve" in task.key for task in list(w.processing))]

            wait_until(lambda: killed.extend(busy()[:1]) or killed)
            os.kill(pids[killed[0]], signal.SIGKILL)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        remote = rows(textures, Cache(None), scheduler=cluster.scheduler_address)
        killer.join()
        assert killed and pids[killed[0]] not in client.run(os.getpid).values()
    assert not list(own_cache.iterdir())  # the workers wrote nothing
    pd.testing.assert_frame_equal(remote, rows(textures, Cache(None)))


def test_a_bad_scheduler_address_is_named(textures):
    with pytest.raises(InputError, match=r"nonsense://127\.0\.0\.1"):
        rows(textures, Cache(None), scheduler="nonsense://127.0.0.1:1")


def test_the_cache_keeps_to_its_size_by_dropping_what_was_used_longest_ago(own_cache, monkeypatch):
    monkeypatch.setenv("EDLIB_CACHE_GB", "0.0001")
    cache, names = Cache.default(), [f"{number:040}" for number in range(40)]
    for name in names:
        cache.put(name, {"x": np.random.default_rng(0).random(1000)})
        assert cache.get(names[0]) is not None and sum(path.stat().st_size for path in cache.files()) < 110_000
        time.sleep(0.005)  # longer than a tick of the file system's clock
    kept = [name for name in names if cache.get(name)]
    assert 10 <= len(kept) <= 13 and kept[1:] == names[1 - len(kept) :]
    monkeypatch.setenv("EDLIB_CACHE_GB", "ten")
    with pytest.raises(InputError, match="EDLIB_CACHE_GB"):
        Cache.default()


def test_a_cameras_offset_is_described_once_for_all_splits(textures):
    data, params = (
        replace(textures, images=[2000 + image.astype("u2") for image in textures.images]),
        PARAMS.but(methods="ed-m"),
    )
    planned = Evaluator(Cache(None)).plan(data, params, load_methods(params), draw_splits(data, params))
    assert len({each.descriptions for each in planned}) <= 2
