import shutil
from pathlib import Path

import pytest

import benchmark
from benchmark.data.builtin.cards import all_cards
from benchmark.errors import BenchError
from benchmark.methods import choice
from benchmark.papers import loader
from support import ROOT, SHARED, needs_shared

EXAMPLE = (ROOT / "examples/paper.toml").read_text().replace("..", ROOT.as_posix())


@pytest.mark.parametrize(("name", "scores"), [("lpbn2015", 54), ("ofs2006", 24)])
def test_built_in_papers_are_whole(name, scores):
    paper = loader.load(loader.locate(name.upper()))
    choice.check_paper_params(paper, choice.paper_methods(paper, loader.FOLDER))
    assert sum(row.printed is not None for d in paper.datasets for row in d.rows) == scores
    assert {all_cards()[dataset.name].paper for dataset in paper.datasets} == {name}


def test_no_recorded_value_sits_on_its_grids_edge():
    paper = loader.load(loader.locate("ofs2006"))
    for row in (row for dataset in paper.datasets for row in dataset.rows):
        grid = paper.method(row.method).grid
        assert all(min(grid[k]) < row.tuned[k] < max(grid[k]) for k in row.tuned.keys() & grid), row


@needs_shared
def test_printed_scores_are_the_papers():
    table = (SHARED / "papers/lpbn-2015.txt").read_text()
    for dataset in loader.load(loader.locate("lpbn2015")).datasets:
        for printed in (row.printed for row in dataset.rows):
            assert f"\t{printed.train:.4f}\t{printed.test:.4f}\t" in table
    slides = (SHARED / "papers/ofs-2006.txt").read_text().replace(" ", "")
    for dataset in loader.load(loader.locate("ofs2006")).datasets:
        for printed in (row.printed for row in dataset.rows if row.printed):
            assert f"${printed.test:.2f}\\pm{printed.sd:.2f}$" in slides


MISTAKES = [
    ("rounds = 50", 'rounds = "fifty"', "protocol.rounds: Expected `int"),
    (
        "rounds = 50",
        "round = 50",
        "protocol: .*unknown field `round`. The keys here are: rounds, splits",
    ),
    ('task = "regression"', "", "top level: .*missing required field `task`"),
    ("test = 0.8456", 'test = "x"', r"datasets\[strength\].rows\[svr\].printed.test"),
    ("test = 0.8456", "test = 84.56", r"rows\[svr\].printed.test: expected R² from -inf to 1"),
    ('scaling = "unit"', 'scaling = "01"', r"methods\[svr\].scaling: .*Choose from: none, symm"),
    ('rivals = ["svr"]', 'rivals = ["svm"]', r"claims\[0\].rivals: 'svm'.*Did you mean 'svr'"),
    ("C = 150", "cost = 150", r"rows\[svr\].params: svr has no parameter 'cost'"),
    ("C = 150", "C = -1", r"rows\[svr\].params: .*'C'"),
    ("ridge = [", "rigde = [", r"methods\[mine\].grid: .*Did you mean 'ridge'"),
    ("mine.py:MyNet", "gone.py:MyNet", r"methods\[mine\].estimator: Cannot load"),
    ("concrete.csv", "gone.csv", r"datasets\[strength\].file: "),
    ("compressive_strength", "force", r"datasets\[strength\]: .*no column 'force'"),
    ("test = 0.8456", "test = 1, sem = 1", r"printed: .*The keys here are: test, sd, .*se"),
    ("test = 0.8456", 'test = 1, metric = "auc"', r"printed.metric: .*Choose from: r2, rmse, mae"),
    ("test = 0.8456", "test = 1, sd = 1, se = 1", "sd or se"),
    ("format = 1", 'metrics = ["mse"]', "metrics: 'mse' is no metric for regression"),
    ("rounds = 50", "folds = 5", 'needs splits = "kfold"'),
    ('scaling = "unit"', 'borrow = { C = "svr" }', "leads back"),
    ("target = ", "train_rows = 5000\ntarget = ", "leaves none of 1,030 rows"),
    ("format = 1", "format = 3", "newer release"),
    ("format = 1", "format = = 1", "not valid TOML.*line 2"),
]


@pytest.mark.parametrize(("right", "wrong", "said"), MISTAKES)
def test_a_mistake_is_named_by_its_key(right, wrong, said):
    shutil.copy(ROOT / "examples/mine.py", ".")
    Path("paper.toml").write_text(EXAMPLE.replace(right, wrong))
    with pytest.raises(BenchError, match=said):
        benchmark.reproduce("paper.toml", dry_run=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_paper_saved_on_windows(encoding):
    text = EXAMPLE.replace("Two kernel", "Rätsch’s ± kernel").replace("\n", "\r\n")
    Path("paper.toml").write_bytes(text.encode(encoding))
    assert loader.load(Path("paper.toml")).title.startswith("Rätsch’s ± kernel")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_paper_file_is_read_in_each_supported_encoding(encoding):
    Path("paper.toml").write_text(EXAMPLE.replace("Two kernel", "Müller’s"), encoding)
    assert loader.load(Path("paper.toml")).title == "Müller’s methods on concrete"


def test_a_paper_file_that_cannot_be_decoded_is_refused_as_such():
    Path("paper.toml").write_bytes(b'name = "\x81\x8d"\n\n')
    with pytest.raises(BenchError, match="not text in UTF-8, UTF-16 or Windows-1252"):
        loader.load(Path("paper.toml"))


def test_valid_utf_8_is_never_read_in_another_encoding():
    title = "酪碑矗尔" * 8
    Path("paper.toml").write_text(EXAMPLE.replace("Two kernel methods on concrete", title), "utf-8")
    assert loader.load(Path("paper.toml")).title == title
