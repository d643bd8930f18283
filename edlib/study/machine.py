"""The machine that a result was computed on."""

import os
import platform

from llvmlite.binding import get_host_cpu_name


def hardware() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()} ({get_host_cpu_name()}), {platform.system()}"
