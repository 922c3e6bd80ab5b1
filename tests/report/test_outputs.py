import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from sklearn.linear_model import Ridge

import benchmark
from support import ROOT, houses

NAMES = ["<script>", "a_b & 50%", "a|b", "=1+1", r"$\x{[*x*](y)#~^", "'; DROP TABLE trials;--"]
REFERENCE = ROOT / "results/reference"

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    table = houses().rename(columns={"region": "<script>", "slope": "=1+1", "price": "价格 & $"})
    datasets = dict.fromkeys((*NAMES[:2], "=1+1", "数据" + "x" * 90), table)
    methods = {name: Ridge(alpha=i + 1) for i, name in enumerate(NAMES)}
    return benchmark.run(datasets, methods, rounds=2, out=tmp_path_factory.mktemp("hostile"))


def test_names_stay_text_on_the_terminal_at_80_columns(hostile):
    assert all(name in repr(hostile) for name in NAMES[:5])
    assert max(map(len, repr(hostile).splitlines())) <= 80


def test_names_stay_text_in_markdown(hostile):
    tokens = MarkdownIt().enable("table").parse((hostile.folder / "tables.md").read_text("utf-8"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {t.type for children in inline for t in children} == {
        "text",
        "strong_open",
        "strong_close",
    }
    assert set(NAMES) <= {"".join(t.content for t in children) for children in inline}


@pytest.mark.parametrize("sheet", ["trials", "summary", "comparisons"])
def test_names_are_no_formulas_in_csv(hostile, sheet):
    cells = pd.read_csv(hostile.folder / f"{sheet}.csv")
    assert "'=1+1" in set(cells["method"]) & set(cells["dataset"])
    assert "=1+1" in set(getattr(hostile, sheet)["method"])


def assert_compiles_and_fits(file):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", file]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


@needs_latex
def test_latex_compiles_and_fits_with_any_name(hostile):
    assert_compiles_and_fits(hostile.folder / "tables.tex")
    assert r"a\_b \& 50\%" in (hostile.folder / "tables.tex").read_text("utf-8")


@needs_latex
def test_the_reference_latex_compiles_and_fits():
    assert_compiles_and_fits(REFERENCE / "tables.tex")


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_pages_load_with_no_request_no_error_and_no_sideways_scroll(hostile):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for folder in (REFERENCE, hostile.folder):
            page, events = browser.new_page(viewport={"width": 375, "height": 700}), []
            page.on("request", lambda request, seen=events: seen.append(request.url))
            page.on("console", events.append)
            page.on("pageerror", events.append)
            page.goto(address := (folder / "report.html").as_uri())
            assert events == [address]
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
            assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") >= 2
            assert page.locator("script").count() == 0
        assert set(NAMES) <= set(page.locator("td").all_inner_texts())


def test_an_unchanged_run_writes_nothing_and_a_report_needs_only_the_store():
    def files():
        paths = (p for p in Path("out").rglob("[!.]*.*") if p.name != "trials.sqlite")
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}

    houses().to_csv("sales.csv")
    benchmark.run("sales.csv", ["linear", "elm"], rounds=2, out="out")
    first = files()
    benchmark.run("sales.csv", ["linear", "elm"], rounds=2, out="out")
    assert files() == first
    assert {".png", ".pdf", ".html", ".tex", ".md", ".csv", ".json"} == {p.suffix for p in first}
    for path in (Path("sales.csv"), *first):
        path.unlink()
    benchmark.redraw("out")
    assert {p: content for p, (_, content) in files().items()} == {
        p: content for p, (_, content) in first.items()
    }


def test_the_reference_results_are_whole_small_and_free_of_local_paths():
    verdicts = pd.read_csv(REFERENCE / "verdicts.csv")
    assert len(verdicts) == 78
    assert set(verdicts["dataset"][verdicts["verdict"] == "not run"]) == {"msd", "ct-slices"}
    readme = " ".join((ROOT / "README.md").read_text("utf-8").split())
    for paper, found in verdicts[verdicts["verdict"] != "not run"].groupby("paper")["verdict"]:
        assert (
            f"{paper}: {(found == 'reproduced').sum()} of {len(found)} scores reproduced" in readme
        )
    causes = verdicts["explanation"].dropna().str.split(r"\W", regex=True).str[0].value_counts()
    assert f"Of the {causes.sum()} misses, {causes['Met']} are met under" in readme
    assert f"{causes['Within']} are within chance and {causes['Unexplained']} are unexp" in readme
    files = [path for path in REFERENCE.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 8e6
    assert not [path for path in files if path.suffix == ".sqlite"]
    for manifest in REFERENCE.rglob("manifest.json"):
        assert " /" not in json.loads(manifest.read_text())["command"]
