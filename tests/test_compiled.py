"""The cache of machine code can cost a compilation, and never a wrong result."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import edlib
from edlib._fast import compiled

PACKAGE = Path(edlib.__file__).parent
LOOPS = Path(compiled.__file__).parent.relative_to(PACKAGE.parent)
IMPORT = ".".join(LOOPS.parts)


@pytest.fixture
def call(tmp_path):
    """Runs a loop that calls one in another file, in a new process. Gives the result, and whether it was cached."""
    (tmp_path / LOOPS).mkdir(parents=True)
    for name in ("writing.py", "errors.py"):
        shutil.copy(PACKAGE / name, tmp_path / "edlib")
    shutil.copy(compiled.__file__, tmp_path / LOOPS)
    (tmp_path / "edlib" / "__init__.py").touch()
    start = f"from {IMPORT}.compiled import compiled\n"
    (tmp_path / LOOPS / "outer.py").write_text(f"{start}from {IMPORT}.inner import f\n@compiled\ndef g(x): return f(x)")

    def call(argument="1", adding=1, before="", **environment):
        (tmp_path / LOOPS / "inner.py").write_text(f"{start}@compiled\ndef f(x): return x + {adding}")
        program = f"{before}\nfrom {IMPORT}.outer import g; print(g({argument}), len(g.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment
        return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, env=environment).split()

    return call


def test_an_edit_to_a_called_loop_is_seen(call):
    assert [call(), call(), call(adding=20)] == [[b"2", b"0"], [b"2", b"1"], [b"21", b"0"]]


def test_processors_and_signatures_share_no_file(call, tmp_path):
    files = []
    for options in ({}, {"NUMBA_CPU_NAME": "generic"}, {"argument": "0.5"}):
        call(**options)
        files.append({path: path.read_bytes() for path in (tmp_path / "cache").rglob("*.*")})
    assert [len(each) for each in files] == [2, 4, 6] and files[0].items() <= files[1].items() <= files[2].items()
    # Even a file that has come under another's name is not run.
    ours, theirs = (
        next(path for path in each if path.name[0] == "g") for each in (files[0], files[2].keys() - files[1])
    )
    shutil.copy(theirs, ours)
    assert call() == [b"2", b"0"]


def test_a_damaged_or_unwritable_cache_costs_a_compilation(call, tmp_path):
    call()
    first, second = (tmp_path / "cache").rglob("*.nbc")
    content = bytearray(first.read_bytes())
    content[len(content) // 4] ^= 1
    first.write_bytes(content)
    second.write_bytes(b"")
    full = "import os\ndef fail(*_): raise OSError(28, 'No space left')\nos.replace = fail"
    assert [call(before=full), call(), call()] == [[b"2", b"0"], [b"2", b"0"], [b"2", b"1"]]
