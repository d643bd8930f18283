import pytest

from edlib import InputError
from edlib.study import load_params, notebook_params
from edlib.study.params import bundled


@pytest.mark.parametrize("path", sorted(bundled("params").glob("*.yaml")), ids=lambda path: path.stem)
def test_bundled_studies_load_by_name(path):
    assert load_params(path.stem) == load_params(path)


def test_the_papers_protocol():
    paper = load_params("paper")
    assert paper.points == tuple(range(20, 351, 10))
    assert (sum(paper.ks(350)), paper.repeats, paper.atoms, len(paper.methods)) == (61_424, 20, 1024, 7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"repeets": 2}, r"repeets: no such parameter \(did you mean repeats\?\). Allowed: .*k_max"),
        ({"methods": ["edm"]}, r"methods: got 'edm'. Allowed: kmeans, kmeans\+\+"),
        ({"split": "halves"}, "split: got 'halves'. Allowed: 'auto', 'random', 'grouped' or 'fixed'"),
        ({"k_max": 1}, "k_max: got 1. Allowed: greater than or equal to 2"),
        ({"k_max": 4000}, "k_max: .* limit"),
        ({"repeats": True}, "repeats: got True"),
        ({"C": float("nan")}, "C: got nan"),
        ({"scale": 6}, "scale: got 6"),
        ({"k_points": [400]}, r"k_points: got \[400\]. Allowed: from k_min"),
        ({"folds": 3, "split": "fixed"}, "folds: got 3"),
        ({"sweep": {"C": [1, -1]}}, "C: got -1"),
        ({"sweep": {"c": [1]}}, "c: no such parameter"),
        ({"sweep": {"C": 1}}, "sweep: got 1"),
        ({"sweep": {"seed": list(range(999))}}, "sweep: 999 runs pass the limit"),
    ],
)
def test_bad_values_name_the_key_and_what_is_allowed(changes, message):
    with pytest.raises(InputError, match=message):
        load_params("paper", **changes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    (tmp_path / "célls").mkdir()
    (tmp_path / "p.yaml").write_bytes("\r\n# mine\r\ndatasets: célls\r\nC: 1e-2\r\nmethods: ed-m\r\n".encode(encoding))
    params = load_params(tmp_path / "p.yaml")
    assert (params.datasets, params.C, params.methods) == ([str(tmp_path / "célls")], 0.01, ["ed-m"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("C: 1\nC: 2", "given twice"), ("a: [1", "not valid YAML"), ("C=1", "key: value"), ("", "key: value")],
)
def test_bad_files_are_named(tmp_path, text, cause):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=f"p.yaml.*{cause}"):
        load_params(tmp_path / "p.yaml")


def test_a_sweep_is_a_product_and_set_overrides_it():
    assert [(run.C, run.step) for _, run in load_params("sweep").runs()][:3] == [(0.1, 8), (0.1, 16), (1, 8)]
    assert [run.C for _, run in load_params("sweep", C=5).runs()] == [5, 5]


def test_papermills_text_is_read_as_yaml_and_its_typos_are_caught():
    params = notebook_params({"params": "demo", "dataset": "2024", "k_points": "[10, 20]", "repeats": None, "x": 1})
    assert (params.datasets, params.points, params.repeats) == (["2024"], (10, 20), 3)
    both = {"params": "demo", "method": "ed-m", "methods": "kmeans", "In": ["# Parameters\nmethods = 'kmeans'"]}
    assert notebook_params(both).methods == ["kmeans"]
    with pytest.raises(InputError, match="kmax: no such parameter"):
        notebook_params({"params": "demo", "kmax": 5, "In": ["", "# Parameters\nkmax = 5\n"]})


def test_numbers_are_decimal_and_dates_are_text(tmp_path):
    (tmp_path / "p.yaml").write_text("repeats: 010\nk_max: 0100\nseed: 09\ndatasets: [2024-13-45, 2024-01-02, 1:30]")
    params = load_params(tmp_path / "p.yaml")
    assert (params.repeats, params.k_max, params.seed) == (10, 100, 9)
    assert params.datasets == ["2024-13-45", "2024-01-02", "1:30"]
