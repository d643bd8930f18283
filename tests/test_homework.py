"""The students' notebook, and whether its checks tell right answers from wrong ones."""

import nbformat
import pytest

from edlib.study.params import bundled
from edlib.study.report.homework import for_students

SOURCE = nbformat.read(bundled("notebooks") / "12-homework.ipynb", 4)


def tasks(notebook):
    """The code before the experiment, which needs no data."""
    end = next(place for place, cell in enumerate(notebook.cells) if "## 6." in cell.source)
    return "\n".join(cell.source for cell in notebook.cells[:end] if cell.cell_type == "code")


def test_the_solutions_pass_every_check(capsys):
    exec(tasks(SOURCE), {})
    assert capsys.readouterr().out == "Correct\n" * 5


def test_students_get_stubs_and_no_answers():
    text = for_students().decode()
    nbformat.validate(notebook := nbformat.reads(text, 4))
    assert text.count("raise NotImplementedError") == 5 and "Write your answers here" in text
    assert not any(word in text for word in ("SOLUTION", "argmin", "Answers", "has the solutions", '"supported"'))
    with pytest.raises(NotImplementedError):
        exec(tasks(notebook), {})


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (".argmin(axis=1)", ".argmax(axis=1)"),
        ("(words**2).sum(axis=1) - 2", "- 2"),
        ("if i in nearest else word", "if i in nearest else 0 * word"),
        ("(a + B) / 2", "a + B"),
        ("], axis=0)", "], axis=0) * len(dictionaries)"),
        ("ddof=1) *", "ddof=0) *"),
        ("len(gains) + r)", "len(gains))"),
    ],
)
def test_a_usual_mistake_fails_with_a_hint(right, wrong):
    assert tasks(SOURCE).count(right) == 1
    with pytest.raises(AssertionError, match="Expected"):
        exec(tasks(SOURCE).replace(right, wrong), {})
