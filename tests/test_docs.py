"""Runs every example in the README and docs/, a page at a time, and follows their links."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from data.openml_replies import serve_dataset
from support import ROOT, SHARED, environment, houses

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PYTHON = f'"{sys.executable}"'
# Stand-ins on the PATH, which keep the examples short and off the network.
COMMANDS = {
    "bench": f'case $1 in run|reproduce) set -- "$@" --rounds 1;; esac; {PYTHON} -m benchmark "$@"',
    "dask": f'exec {PYTHON} -m dask "$@" --dashboard-address 127.0.0.1:0',
    "make": f'"{shutil.which("make")}" --dry-run --directory "{ROOT}" "$@"',
    "pip": f'cd "{ROOT}"; {PYTHON} -m pip "$@" --dry-run --no-index --no-build-isolation',
    "python": f'cd "{ROOT}"; {PYTHON} "$@" --help',
    # The script is read at once, since its file is deleted as soon as sbatch returns.
    "sbatch": 'job=$(cat "$1"); bash -c "$job" >/dev/null 2>&1 & echo "Submitted batch job $!"',
    "scancel": "true",
}


def blocks(page):
    return [block for block in BLOCK.findall(page.read_text("utf-8")) if block[0] != "text"]


def as_script(language, text):
    if language == "sh":
        return text
    file = Path(f"example.{ {'python': 'py', 'toml': 'toml'}[language] }")
    file.write_text(text, "utf-8")
    return f"{PYTHON} {file}" if language == "python" else f"bench reproduce {file}"


@pytest.fixture
def workplace(server, tmp_path):
    """A copy of the examples, an OpenML server, and the environment in which to run."""
    for folder in ("examples", "datasets"):
        shutil.copytree(ROOT / folder, folder)
    Path("bin").mkdir()
    for name, body in COMMANDS.items():
        Path("bin", name).write_text(f"#!/bin/bash\n{body}\n")
        Path("bin", name).chmod(0o755)
    rows = houses()[["area", "price"]].to_csv(index=False, header=False)
    serve_dataset(server, f"@relation r\n@attribute a real\n@attribute b real\n@data\n{rows}", 507)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return environment(
        PATH=f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}",
        HEAD="127.0.0.1",
        PORT=port,
        DASK_JOBQUEUE__SLURM__INTERFACE="lo",
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_examples_run(page, workplace):
    for language, text in blocks(page):
        env = workplace | {"BENCH_OFFLINE": "0" if "openml:" in text else "1"}
        if "pdflatex" in text and not shutil.which("pdflatex"):
            pytest.skip("pdflatex is not installed")
        if "bench data" in text or "gal2016" in text:
            if not SHARED.is_dir():
                pytest.skip("the real data are not in ../shared")
            shutil.copy(SHARED / "samples/ida_partial.mat", "benchmarks.mat")
            env["BENCH_MIRROR"] = str(SHARED / "mirror")
        with Path("log").open("w") as log:
            command = ["bash", "-e", "-c", as_script(language, text)]
            shell = subprocess.Popen(
                command, env=env, stdout=log, stderr=log, start_new_session=True
            )
            try:
                status = shell.wait(240)
            finally:
                with suppress(ProcessLookupError):  # what the example left in the background
                    os.killpg(shell.pid, signal.SIGKILL)
        assert status == 0, text + Path("log").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in {heading.lower().replace(" ", "-") for heading in headings}
