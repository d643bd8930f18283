"""A Python that has already loaded what pages need, and forks a fresh copy of itself to be each page's kernel.

It runs no page itself, so no page can see another's variables. Only Linux forks safely with these libraries loaded.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any


class WarmPython:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process, self._one_at_a_time = process, threading.Lock()

    def fork_kernel(self, arguments: list[str], environment: dict[str, str]) -> int:
        """Start a kernel with these command-line arguments, and return its process id."""
        assert self._process.stdin and self._process.stdout
        with self._one_at_a_time:
            print(json.dumps([arguments, environment]), file=self._process.stdin, flush=True)
            return int(self._process.stdout.readline())


@contextmanager
def warm_python(datasets: Sequence[str], group_column: str | None, *, needed: bool) -> Iterator[WarmPython | None]:
    """None where each page must start a Python of its own."""
    if sys.platform != "linux" or not needed:
        yield None
        return
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-m", __name__, json.dumps([datasets, group_column])]
    with subprocess.Popen(command, text=True, process_group=0, **pipes) as process:
        try:
            yield WarmPython(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # with any page that is still running


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever is printed must not pass for an answer
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # as a kernel does, or its debugger warns on import
    import_module("edlib.study.report.warm_up").get_ready(*json.loads(sys.argv[1]))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished kernels need no waiting for
    for line in sys.stdin:
        arguments, environment = json.loads(line)
        if pid := os.fork():
            print(pid, file=answers, flush=True)
            continue
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            answers.close()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.environ.update(environment)
            import_module("numpy.random").seed()  # or every page would draw the same numbers
            import_module("ipykernel.kernelapp").launch_new_instance(arguments)
        finally:
            os._exit(0)
    os.killpg(0, signal.SIGKILL)  # the run was killed


if __name__ == "__main__":
    _serve()
