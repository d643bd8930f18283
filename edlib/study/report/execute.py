"""Execute a notebook with papermill, on this very Python."""

import logging
from typing import Any

import nbformat
import papermill
from ipykernel.kernelspec import get_kernel_dict
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from edlib.errors import InputError
from edlib.study.params import bundled


class _ThisPython(AsyncKernelManager):
    """The kernel that a notebook names may be missing here, or be another Python."""

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(**get_kernel_dict(extra_arguments=["--log-level=CRITICAL"]))


def execute(name: str, parameters: dict[str, Any]) -> nbformat.NotebookNode:
    """The bundled notebook `name` with its outputs, and with no trace of where or when it ran."""
    source = nbformat.read(bundled("notebooks") / f"{name}.ipynb", as_version=4)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        # Given no paths, papermill cannot mistake braces in them for templates.
        notebook = papermill.execute_notebook(
            source, None, parameters, progress_bar=False, kernel_manager_class=_ThisPython, start_timeout=180
        )
    except papermill.PapermillExecutionError as error:
        raise InputError(
            f"notebook {name} failed in cell {error.cell_index + 1}: {error.ename}: {error.evalue}"
        ) from None
    except DeadKernelError:
        raise InputError(f"notebook {name} failed: its Python process died, perhaps for lack of memory") from None
    del notebook.metadata["papermill"]
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    return notebook
