"""Execute a notebook with papermill, on this very Python."""

import logging
import os
import signal
import uuid
from contextlib import suppress
from typing import Any

import nbformat
import papermill
from ipykernel.kernelspec import get_kernel_dict
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from edlib.errors import InputError
from edlib.study.params import bundled
from edlib.study.report.warm_python import WarmPython

_ARGUMENTS = ["--log-level=CRITICAL", "--HistoryManager.enabled=False"]


class _Forked:
    """As much of `subprocess.Popen` as Jupyter needs, for a process that is not our own child."""

    stdin = stdout = stderr = None

    def __init__(self, pid: int) -> None:
        self.pid = pid

    def poll(self) -> int | None:
        return None if os.path.exists(f"/proc/{self.pid}") else 0

    def wait(self) -> int:
        return 0

    def send_signal(self, number: int = signal.SIGTERM) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    terminate = send_signal

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


def _kernel_manager(warm: WarmPython | None, environment: dict[str, str]) -> type[AsyncKernelManager]:
    class ThisPython(AsyncKernelManager):
        """The kernel that a notebook names may be missing here, or be another Python."""

        def __init__(self, **options: Any) -> None:
            if warm is not None:  # a TCP port can be taken by another page between being chosen and being bound
                options |= {"transport": "ipc", "ip": f"@edlib-{uuid.uuid4().hex}"}
            super().__init__(**options)

        @property
        def kernel_spec(self) -> KernelSpec:
            return KernelSpec(**get_kernel_dict(extra_arguments=_ARGUMENTS), env=environment)

        async def _async_launch_kernel(self, kernel_cmd: list[str], **options: Any) -> None:
            if warm is None:
                return await super()._async_launch_kernel(kernel_cmd, **options)
            provisioner: Any = self.provisioner
            provisioner.process = _Forked(warm.fork_kernel(["-f", self.connection_file, *_ARGUMENTS], environment))
            self._reconcile_connection_info(provisioner.connection_info)

    return ThisPython


def execute(
    name: str, parameters: dict[str, Any], *, warm: WarmPython | None = None, environment: dict[str, str] | None = None
) -> nbformat.NotebookNode:
    """The bundled notebook `name` with its outputs, and with no trace of where or when it ran."""
    source = nbformat.read(bundled("notebooks") / f"{name}.ipynb", as_version=4)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        # Given no paths, papermill cannot mistake braces in them for templates.
        notebook = papermill.execute_notebook(
            source,
            None,
            parameters,
            progress_bar=False,
            kernel_manager_class=_kernel_manager(warm, environment or {}),
            shutdown_kernel="immediate",
            start_timeout=180,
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
