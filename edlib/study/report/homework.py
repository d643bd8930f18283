"""The students' copy of the homework, made from the notebook that has the solutions."""

import re

import nbformat

from edlib.study.params import bundled

_SOLUTION = re.compile(r"# BEGIN SOLUTION\n.*?# END SOLUTION", re.DOTALL)


def for_students() -> bytes:
    """Solutions become stubs, cells tagged "answer" are emptied, and those tagged "teacher" go."""
    notebook = nbformat.read(bundled("notebooks") / "12-homework.ipynb", as_version=4)
    notebook.cells = [cell for cell in notebook.cells if "teacher" not in cell.metadata.get("tags", ())]
    for cell in notebook.cells:
        cell.source = _SOLUTION.sub('raise NotImplementedError("replace this line with your code")', cell.source)
        if "answer" in cell.metadata.get("tags", ()):
            cell.source = "*Write your answers here.*"
    return nbformat.writes(notebook).encode() + b"\n"
