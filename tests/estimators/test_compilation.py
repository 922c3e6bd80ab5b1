import resource
import subprocess
import sys
from pathlib import Path

import pytest

from support import environment

MAIN = """
from benchmark.estimators._numerics.jit import kernel
from helper import step

@kernel
def twice(x):
    return step(step(x))

print(twice(0), sum(twice.stats.cache_hits.values()))
"""
HELPER = """
from benchmark.estimators._numerics.jit import kernel

@kernel
def step(x):
    return x + {}
"""


def output(increment, **options):
    """What the kernel returns in a new process, and whether it came from the cache."""
    Path("helper.py").write_text(HELPER.format(increment))
    env = environment(NUMBA_CACHE_DIR=Path.cwd() / "compiled", PYTHONDONTWRITEBYTECODE=1)
    return subprocess.check_output(
        [sys.executable, "main.py"], env=env, text=True, **options
    ).split()


def test_the_cache_serves_until_a_helper_in_another_file_is_edited():
    Path("main.py").write_text(MAIN)
    assert [output(1), output(1), output(5)] == [["2", "0"], ["2", "1"], ["10", "0"]]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("main.*.nbi", lambda content: b""),
        ("main.*.nbi", lambda content: content[: len(content) // 2]),
        ("main.*.nbc", lambda content: content[: len(content) // 2]),
        ("main.*.nbc", lambda content: content[:1500] + bytes(1000) + content[2500:]),
    ],
    ids=["empty index", "truncated index", "truncated code", "zeros in the code"],
)
def test_a_damaged_cache_is_deleted_and_rebuilt(pattern, damage):
    Path("main.py").write_text(MAIN)
    assert output(1) == ["2", "0"]
    (file,) = Path("compiled").rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [output(1), output(1)] == [["2", "0"], ["2", "1"]]


def test_kernels_run_where_the_cache_cannot_be_created():
    Path("main.py").write_text(MAIN)
    Path("compiled").touch()
    assert [output(1), output(1)] == [["2", "0"], ["2", "0"]]


def test_kernels_run_where_the_disk_has_no_space_for_them():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    Path("main.py").write_text(MAIN)
    assert output(1, preexec_fn=limit_file_size) == ["2", "0"]
