import pytest

from benchmark.engine.machine import free_memory

JOB = "slurm/job_7/step_0"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 1000}),
        (f"0::/{JOB}", {f"{JOB}/memory.max": "max", "slurm/job_7/memory.max": 1000}),
        ("4:memory:/docker/abc\n3:cpu,cpuacct:/", {"memory/memory.limit_in_bytes": 1000}),
        (
            f"4:memory:/{JOB}",
            {f"memory/{JOB}/memory.limit_in_bytes": 1000, "memory/memory.limit_in_bytes": 2**63},
        ),
    ],
)
def test_the_tightest_control_group_limits_the_memory(tmp_path, membership, files):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, content in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert free_memory(tmp_path) == 900
