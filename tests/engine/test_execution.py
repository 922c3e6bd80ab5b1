import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import benchmark
from benchmark.engine.scheduler import execute
from benchmark.observer import Observer
from support import FAULTY, bench, scores, start_bench, stored, wait_until

SLOW = ["run", "--dataset=concrete", f"--method={FAULTY}:Noisy", "--splits=fresh", "--jobs=2"]


def test_scores_depend_on_neither_jobs_nor_order_nor_company():
    options = {"rounds": 3, "splits": "fresh"}
    alone = benchmark.run("concrete", ["nn", "lpbn"], jobs=1, out="a", **options)
    mixed = benchmark.run(["synthetic-1d", "concrete"], ["lpbn", "linear", "nn"], jobs=2, out="b",
                          params={"lpbn.epochs": 300, "nn.epochs": 300}, **options)  # fmt: skip
    assert len(set(scores(alone.trials).values())) == 6
    assert scores(alone.trials).items() <= scores(mixed.trials).items()


@pytest.mark.parametrize(
    ("fault", "status", "said"),
    [
        ("raise", "failed", r"RuntimeError: no luck \(at faulty_methods.py:\d+\)"),
        ("nan", "failed", "not finite"),
        ("SIGSEGV", "failed", r"worker died \(SIGSEGV\)"),
        ("SIGKILL", "failed", r"worker died \(SIGKILL\)"),
        ("hang", "timeout", "stopped after 2 s"),
    ],
)
def test_a_fault_costs_its_trial_alone_and_is_retried(tmp_path, fault, status, said):
    def run():
        params = {"Faulty.fault": fault, "Faulty.cure": str(tmp_path / "cure")}
        return benchmark.run(
            "concrete", f"{FAULTY}:Faulty", params=params, rounds=4, jobs=1, timeout=2, out="out"
        )

    results = run()
    odd = results.trials["seed"] % 2 == 1
    assert 0 < odd.sum() < 4
    assert list(results.trials["status"]) == [status if bad else "ok" for bad in odd]
    assert results.trials["error"][odd].str.contains(said).all()
    assert results.summary["test_mean"][0] == results.trials["test_score"][~odd].mean()
    assert f"{odd.sum()} of 4 rounds failed" in repr(results)
    kept = stored("out")
    Path("cure").touch()
    assert not run().failures
    assert stored("out").items() > kept.items()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_command(ending):
    with start_bench(*SLOW, "--param=Noisy.pause=600") as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) == 2)
        workers = psutil.Process(process.pid).children()
        os.killpg(process.pid, ending)
        errors = process.communicate()[1]
    wait_until(lambda: all(map(is_gone, workers)), 30)
    assert "Traceback" not in errors
    assert process.returncode == (-ending if ending == signal.SIGKILL else 130)


def test_twenty_kills_end_in_the_scores_of_an_undisturbed_run():
    command = [*SLOW, "--rounds=200", "--param=Noisy.pause=0.03", "--out"]
    bench(*command, "calm")
    moments, kept = random.Random(0), {}
    for kill in range(20):
        with start_bench(*command, "killed") as process:
            if kill % 4:  # the others fall while it starts
                wait_until(lambda kept=kept: len(stored("killed")) > min(len(kept), 199))
            time.sleep(moments.uniform(0, 0.2 if kill % 4 else 1))
            process.kill()
        assert stored("killed").items() >= kept.items()
        kept = stored("killed")
    assert kept
    bench(*command, "killed")
    assert stored("killed").items() >= kept.items()
    assert scores("killed") == scores("calm")


def test_long_trials_start_first_and_memory_is_never_overdrawn():
    costs = [(1, 1), (9, 6), (2, 3), (8, 6), (5, 3)]
    jobs = [SimpleNamespace(seconds=seconds, memory=memory) for seconds, memory in costs]
    started, running, peaks = [], [], []

    def submit(job):
        started.append(job.seconds)
        running.append(job)
        peaks.append(sum(job.memory for job in running))
        return threads.submit(lambda: None)

    backend = SimpleNamespace(slots=4, total_memory=10, get_ready=len, submit=submit)
    store = SimpleNamespace(expect=len, save=lambda job, outcome: running.remove(job))
    with ThreadPoolExecutor(1) as threads:
        execute(jobs, backend, store, Observer(), "trials")
    assert started[:3] == [9, 5, 1]
    assert sorted(started) == [1, 2, 5, 8, 9]
    assert max(peaks) == 10


@pytest.mark.parametrize("ending", [None, signal.SIGKILL, signal.SIGHUP])
def test_a_methods_child_neither_hangs_the_run_nor_outlives_it(ending):
    command = "run", "--dataset=concrete", f"--method={FAULTY}:Parent", "--rounds=1"
    with start_bench(*command, f"--param=Parent.dies={not ending}") as process:
        child = int(wait_until(lambda: Path("child").exists() and Path("child").read_text()))
        if ending:
            process.send_signal(ending)
        errors = process.communicate(timeout=120)[1]
    assert ending or "the worker died (SIGKILL)" in errors
    wait_until(lambda: not psutil.pid_exists(child) or is_gone(psutil.Process(child)), 30)


def test_a_report_after_an_interrupted_run_keeps_the_good_tables():
    benchmark.run("concrete", "linear", rounds=1, out="out")
    good = Path("out/tables.md").read_bytes()
    with start_bench(*SLOW, "--param=Noisy.pause=600", "--out=out") as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) == 2)
        process.kill()
    assert "The latest run was interrupted" in bench("report", "out").stderr
    assert Path("out/tables.md").read_bytes() == good


def test_a_worker_that_began_as_a_copy_is_replaced_and_outlives_nothing():
    command = "run", "--dataset=concrete", "--method=lpbn", "--param=lpbn.epochs=100000000"
    done = bench(*command, "--method=elm", "--rounds=2", "--jobs=1", "--timeout=0.5", status=1)
    assert "2 trials of lpbn on concrete: stopped after 0.5 s" in done.stderr
    assert len(stored("results/runs/concrete")) == 1
    with start_bench(*command, "--jobs=2") as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) == 2)
        workers = psutil.Process(process.pid).children()
        assert workers[0].cmdline() == process.args or sys.platform != "linux"
        process.kill()
    wait_until(lambda: all(map(is_gone, workers)), 30)
