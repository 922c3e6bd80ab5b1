import ast
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import benchmark
from benchmark.cli import bench as command
from benchmark.units import parse_duration
from support import BENCH, FAULTY, ROOT, bench, environment, houses

TRIAL_COLUMNS = (
    "dataset,method,variant,splits,round,seed,status,metric,"
    "train_score,test_score,fit_seconds,model_size,params,error"
)
SURROGATES = r"""
from sklearn.linear_model import Ridge

class Remarks(Ridge):
    remark_, best_params_ = "remark \udce9", {"kind": "\udce9"}

class Raises(Ridge):
    def fit(self, X, y):
        raise ValueError("error \udce9")
"""


def test_concrete_runs_offline_with_an_empty_cache():
    done = bench("run", "--dataset", "Concrete", "--rounds", 2)
    folder = Path("results/runs/concrete")
    assert "0.8750" in done.stdout
    assert "needs at least 30 rounds" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert (folder / "trials.csv").read_text().startswith(TRIAL_COLUMNS + "\n")
    summary = pd.read_csv(folder / "summary.csv")
    assert list(summary["method"]) == ["lpbn", "rbf", "rf", "svr", "nn", "elm"]
    assert summary["test_mean"].between(0.7, 0.93).all()
    assert f"**{summary['test_mean'].max():.4f}**" in (folder / "tables.md").read_text("utf-8")
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["command"] == "bench run --dataset Concrete --rounds 2"
    assert manifest["datasets"]["concrete"]["source"] == "bundled"
    assert "0 to run, 10 stored" in bench("run", "--dataset=concrete", "--rounds=2").stderr
    assert bench("report", folder).stdout == done.stdout


def test_the_headline_command_ends_with_the_table_and_its_verdicts():
    process = bench("run", "--dataset", "concrete", "--rounds", 50)
    verdicts = pd.read_csv("results/runs/concrete/verdicts.csv")
    expected = benchmark.reproduce("lpbn2015", datasets="concrete", out="results/runs/concrete")
    assert verdicts["verdict"].isin(["reproduced", "ours better", "ours worse"]).sum() == 6
    for column in ("ours", "low", "high"):
        assert list(verdicts[column]) == pytest.approx(list(expected.verdicts[column]))
    *_, table, summary = process.stdout.split("\n\n")
    assert table.startswith("Concrete compressive strength")
    assert " of 6 scores reproduced\n" in summary
    assert len(summary.splitlines()) <= 3
    assert "claim" not in process.stdout.lower()


def test_names_and_messages_that_are_not_valid_unicode_are_reported():
    name = os.fsdecode(b"caf\xe9")
    houses().to_csv(f"{name}.csv", index=False)
    Path(f"{name}.py").write_text(SURROGATES)
    methods = [f"--method={name}.py:{method}" for method in ("Remarks", "Raises")]
    process = bench("run", f"--dataset={name}.csv", *methods, "--rounds=1", "--out", name, status=1)
    assert "Raises on caf\ufffd: ValueError: error \ufffd" in process.stderr
    summary = pd.read_csv(Path(name, "summary.csv"))
    assert summary["note"][0].startswith("remark \ufffd")
    assert summary["params"][0] == "tuned: kind=\ufffd"
    assert list(benchmark.redraw(name, out="copy").summary["dataset"]) == ["caf\ufffd"] * 2


def test_own_data_gives_a_full_table_with_all_defaults():
    houses(120).to_csv("sales.csv", index=False)
    done = bench("run", "--dataset=sales.csv", "--rounds=1")
    assert "120 rows, 3 features (2 numeric, 1 text)" in done.stderr
    summary = pd.read_csv("results/runs/sales/summary.csv")
    assert len(summary) == 10
    assert (summary["test_mean"] > 0.8).all()


def test_a_failed_trial_exits_with_1_and_chatter_stays_off_stdout():
    done = bench("run", "--dataset=concrete", f"--method={FAULTY}:Faulty", "--rounds=4", status=1)
    assert "no luck" in done.stderr
    assert "chatter" not in done.stdout


def test_reproduce_skips_what_it_cannot_reach_and_strict_fails(tmp_path):
    arguments = "reproduce", "--dataset=mg", "--dataset=ripley", "--out=out"
    done = bench(*arguments)
    assert done.stdout.count("NOT RUN: no source could be reached") == 2
    assert "0.7195" in done.stdout
    assert done.stderr.splitlines()[-1].endswith("reached: mg, ripley.")
    assert set(pd.read_csv("out/verdicts.csv")["verdict"]) == {"not run"}
    assert list(pd.read_csv("out/trials.csv")["status"]) == ["skipped"] * 14
    bench(*arguments, "--strict", status=1)
    Path("mg").write_text("<html>")
    assert (
        "refused: mg" in bench(*arguments, status=1, env=environment(BENCH_MIRROR=tmp_path)).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("run --dataset concret", 2, "Did you mean 'concrete'"),
        ("run --dataset concrete --rounds 0", 2, "--rounds"),
        ("run --dataset concrete --param C", 2, "METHOD.KEY=VALUE"),
        ("run --dataset concrete --timeout soon", 2, "no time limit"),
        ("run --dataset concrete --timeout 1m --cluster x", 2, "cannot stop a task"),
        ("run --dataset concrete --target age", 2, "your own data alone"),
        ("run --dataset mg", 1, "bench data add mg FILE"),
        ("run --dataset gone.csv", 1, "No such file"),
        ("run --dataset concrete --param rf.max_samples=2/3 --dry-run", 0, "Core time"),
        ("run --dataset concrete --metric rmse mea", 2, "Did you mean 'mae'"),
        ("run --dataset concrete --metric auc", 2, "Choose from: r2, rmse"),
        ("run --dataset concrete --splits fresh --folds 3", 2, "--splits kfold alone"),
        ("run --dataset concrete --rounds 1000000000", 2, "from 1 to 100,000"),
        ("run --dataset a.csv --test b.csv --splits kfold", 2, "--test gives the split"),
        ("run --dataset a.csv --type a=text", 2, "number, label, date"),
        ("run --dataset a.csv --target a --target b", 2, "one value, but got 'a' and 'b'"),
        ("run --dataset a.csv --header --no-header", 2, "one value, but got True and False"),
        ("run --dataset a.csv --type a=number --type a=date", 2, "a takes one value"),
        ("run --dataset concrete --param svr.C=1 --param svr.C=2", 2, "svr.C takes one value"),
        ("predict --dataset a.csv --dataset b.csv --method gp --input c.csv", 2, "one value"),
        ("run --dataset gone.csv --target a --target a", 1, "No such file"),
        ("reproduce lpbn2016", 2, "Did you mean 'lpbn2015'"),
        ("reproduce --dataset iris", 2, "Unknown dataset"),
        ("report nowhere", 1, "holds no trials.sqlite"),
        ("data fetch mg", 1, "not tried, as the run is offline"),
        ("data fetch concrete", 0, "bundled"),
        ("data add mg gone", 1, "No such file"),
        ("data status", 0, "not fetched"),
        ("list", 0, "ofs2006"),
    ],
)
def test_exit_status_and_message(arguments, status, said):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == status
    assert said in result.output


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("10m", 600), ("1h 30min", 5400), (0.5, 0.5)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_help_and_planning_load_no_heavy_library():
    def loaded(statement):
        program = f"import sys; {statement}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())

    assert not {"numpy", "rich"} & loaded("import benchmark.cli")
    assert not {"sklearn", "numba", "matplotlib", "scipy"} & loaded("import benchmark.api")


def test_imports_run_one_way():
    layers = [
        "cli",
        "api",
        "arguments",
        "report",
        "analysis",
        "study",
        "engine",
        "methods",
        "papers",
    ]
    layers += ["metrics", "prediction", "data", "estimators"]
    for file in (ROOT / "benchmark").rglob("*.py"):
        layer = file.relative_to(ROOT).with_suffix("").parts[1]
        if layer in ("__init__", "__main__"):
            continue
        forbidden = layers[: layers.index(layer)] if layer in layers else layers
        forbidden += {"engine": ["papers", "metrics"], "report": ["engine"]}.get(layer, [])
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (f"{getattr(node, 'module', '')}.{a.name}".strip(".") for a in node.names)
                used = {name.split(".")[1] for name in names if name.startswith("benchmark.")}
                assert not used & set(forbidden), file
                assert layer != "estimators" or used <= {layer}, file


def test_a_class_name_means_one_thing():
    files = (ROOT / "benchmark").rglob("*.py")
    nodes = (node for file in files for node in ast.parse(file.read_bytes()).body)
    names = [node.name for node in nodes if isinstance(node, ast.ClassDef)]
    assert {name for name in names if names.count(name) > 1 and name[0] != "_"} == set()


def test_the_wheel_runs_from_any_folder_and_writes_nothing_into_the_install(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site := tmp_path / "site", "zip")
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"benchmark", "basisbench"}
    before = set(site.rglob("*"))
    env = environment(PYTHONPATH=site, PYTHONDONTWRITEBYTECODE=1)
    where = [sys.executable, "-c", "from benchmark.data.builtin.cards import FOLDER; print(FOLDER)"]
    assert str(site) in subprocess.check_output(where, env=env, text=True)
    assert (
        "0.8840" in bench("run", "--dataset=concrete", "--method=nn", "--rounds=1", env=env).stdout
    )
    assert set(site.rglob("*")) == before


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [("2>&1 | head -1", 0, ""), (">/dev/full", 1, "standard output: No space left")],
)
def test_an_output_that_cannot_be_written_costs_no_file(ending, status, said):
    run = shlex.join(
        [*BENCH, "run", "--dataset=concrete", f"--method={FAULTY}:Noisy", "--rounds=2"]
    )
    shell = ["bash", "-o", "pipefail", "-c", f"{run} --jobs=1 --out=out {ending}"]
    done = subprocess.run(shell, capture_output=True, text=True)
    assert (done.returncode, said in done.stderr) == (status, True), done.stderr
    assert list(pd.read_csv("out/trials.csv")["status"]) == ["ok", "ok"]
    assert Path("out/report.html").exists()
