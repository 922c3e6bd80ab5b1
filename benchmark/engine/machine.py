"""The machine and the libraries that a run has."""

__lazy_modules__ = ["joblib"]

import json
import platform
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import psutil
from joblib import cpu_count

from benchmark import __version__
from benchmark.engine.trial import library_versions


def versions() -> dict[str, str]:
    return {"basisbench": __version__, "python": platform.python_version(), **library_versions()}


def commit() -> str | None:
    """Of the checkout or the git install that this is, marked if it has been edited since."""
    root = Path(__file__).parents[2]
    with suppress(OSError, subprocess.SubprocessError):
        if (root / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.check_output(
                command, cwd=root, text=True, stderr=subprocess.DEVNULL
            ).strip()
    with suppress(ImportError, KeyError):
        origin = json.loads(distribution("basisbench").read_text("direct_url.json") or "{}")
        return origin["vcs_info"]["commit_id"]
    return None


def cores() -> int:
    return int(cpu_count())  # respects affinity and container quotas


def free_memory(root: Path = Path("/")) -> float:
    """Bytes that trials may use."""
    return 0.9 * min([psutil.virtual_memory().available, *_cgroup_limits(root)])


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Of this process's control group and those above it, as containers and SLURM set them."""
    lines = ["0::/"]
    with suppress(OSError):
        lines += (root / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        mount = root / "sys/fs/cgroup" / controllers
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for group in (Path(path.lstrip("/")), *Path(path.lstrip("/")).parents):
            with suppress(OSError, ValueError):  # "max" is no limit
                yield int((mount / group / name).read_text())


def processor() -> str:
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line for line in lines if line.startswith("model name")).partition(": ")[2]
    return platform.processor() or platform.machine()
