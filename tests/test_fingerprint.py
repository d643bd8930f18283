"""The cache is keyed on the code and values that really run."""

import os
import subprocess
import sys

import pytest

from edlib.study.engine import fingerprint as module
from edlib.study.engine.fingerprint import fingerprint, source_fingerprint

USERS_CODE = """
import functools, os
from dataclasses import dataclass
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

TABLE, NAMES = np.arange(101), {"a", "b", "c102"}

@functools.cache
def memoised(): return 103

def helper(x, default=104): return [np.sqrt(x) + TABLE + memoised() + 105 for _ in NAMES]

def closed(factor): return lambda x: helper(x) * factor

@dataclass
class Settings:
    width: int = 106

class Base(TransformerMixin, BaseEstimator):
    CONSTANT = 107
    @property
    def size(self): return Settings().width + 108
    @staticmethod
    def static(): return 109

class Step(Base):
    def transform(self, X):
        import scipy.fft
        with open("log.txt", "a") as log: log.write(os.environ.get("EDLIB_TEST_MODE"))
        return self.transform(X) + 110

class Wrapper:
    def __init__(self, function, factor): functools.update_wrapper(self, function).factor = factor

model = make_pipeline(FunctionTransformer(Wrapper(helper, 114)),
                      FunctionTransformer(closed(111)), FunctionTransformer(functools.partial(helper, default=112)),
                      Step(), SVC(C=113))
"""


def of(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return fingerprint(namespace["model"])


@pytest.mark.parametrize("number", range(101, 115))
def test_an_edit_anywhere_in_a_users_code_changes_it(number):
    assert None is not of(USERS_CODE) != of(USERS_CODE.replace(str(number), "999")) is not None


def test_a_variable_of_the_environment_that_the_code_names_counts(monkeypatch):
    before = of(USERS_CODE)
    monkeypatch.setenv("EDLIB_TEST_MODE", "other")
    assert of(USERS_CODE) != before


def test_comments_and_another_process_do_not_change_it():
    program = f"# moved down\n{USERS_CODE}\nfrom {module.__name__} import fingerprint; print(fingerprint(model))"
    elsewhere = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert elsewhere.decode().strip() == of(USERS_CODE)


def test_a_module_beside_the_users_file_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    found = set()
    for value in ("1", "22"):
        (tmp_path / "neighbour.py").write_text(f"def f(): return {value}")
        found.add(of("import neighbour\nmodel = lambda: neighbour.f()"))
        del sys.modules["neighbour"]
    assert len(found - {None}) == 2
    assert of("def model():\n import neighbour") is None


@pytest.mark.parametrize(
    "source",
    [
        "import threading; model = [threading.Lock()]",
        "model = (x for x in 'ab')",
        "model = lambda: list(open('weights.txt'))",
        "model = lambda files: (dict(open(files['a']))['w'], print('w'))",
        "model = lambda path: (path.open('a'), list(path.open()))",
        "import pandas; model = lambda: pandas.read_csv('weights.csv')",
        "model = lambda name: globals()[name]",
    ],
)
def test_what_cannot_be_seen_has_no_fingerprint(source):
    assert of(source) is None


def test_edlibs_own_code_counts_through_its_imports_but_comments_do_not(tmp_path, monkeypatch):
    def with_source(source):
        (tmp_path / "steps" / "__init__.py").write_text(source)
        try:
            return source_fingerprint("edlib.outer")
        finally:
            source_fingerprint.cache_clear(), module._parse.cache_clear()

    monkeypatch.setattr(module, "_PACKAGE", tmp_path)
    (tmp_path / "steps").mkdir()
    (tmp_path / "outer.py").write_text("from edlib.steps import x")
    plain, commented, changed = map(with_source, ["x = 1", '"""Doc."""\nx  = 1  # why', "x = 2"])
    assert plain == commented != changed
    with pytest.raises(ValueError, match="not a module of edlib"):
        source_fingerprint("mine")
