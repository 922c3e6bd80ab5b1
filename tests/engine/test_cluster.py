import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client

import benchmark
from benchmark.errors import BenchError
from support import (
    FAULTY,
    ROOT,
    bench,
    environment,
    houses,
    scores,
    start_bench,
    stored,
    wait_until,
)

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@contextmanager
def dask(*arguments, **options):
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's client, and a function that starts a worker in a folder of its own."""
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port=0", "--scheduler-file=scheduler.json"))
        wait_until(Path("scheduler.json").exists)
        client = stack.enter_context(Client(scheduler_file="scheduler.json"))

        def add_worker(name):
            (tmp_path / name).mkdir(exist_ok=True)
            options = [client.scheduler.address, "--nthreads=1", "--no-nanny", f"--name={name}"]
            env = environment(BENCH_DATA=tmp_path / name / "empty")
            return stack.enter_context(dask("worker", *options, cwd=name, env=env))

        yield client, add_worker


def test_killing_a_worker_midway_leaves_the_scores_of_a_local_run(cluster):
    client, add_worker = cluster
    doomed, _ = add_worker("first"), add_worker("second")
    houses().to_csv("sales.csv")
    shutil.copy(FAULTY, "mine.py")
    command = ["run", "--dataset=sales.csv", "--dataset=concrete", "--rounds=25", "--splits=fresh"]
    command += ["--method=mine.py:Noisy", "--method=linear", "--param=Noisy.pause=0.1", "--out"]
    bench(*command, "local")
    client.wait_for_workers(2)
    with start_bench(*command, "remote", "--cluster", client.scheduler.address) as process:
        wait_until(lambda: Path("remote/trials.sqlite").exists())
        for file in ("sales.csv", "mine.py"):  # the workers cannot be reading them from disk
            Path(file).unlink()
        wait_until(lambda: len(stored("remote")) >= 10)
        doomed.kill()
        assert len(stored("remote")) < 100
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert scores("remote") == scores("local")


def test_a_worker_with_another_version_is_refused_by_name(cluster):
    client, add_worker = cluster
    package = shutil.copytree(ROOT / "benchmark", Path("veteran/benchmark"))
    shutil.copytree(ROOT / "datasets", package / "datasets")
    (package / "__init__.py").write_text('__version__ = "0.0.1"\n')
    add_worker("veteran")
    with pytest.raises(BenchError, match=r"Worker veteran is refused: it has basisbench 0\.0\.1"):
        benchmark.run("concrete", "linear", cluster=client.scheduler.address)
