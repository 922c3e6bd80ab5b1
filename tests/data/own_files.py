from pathlib import Path

from benchmark.data.download import Downloader
from benchmark.data.own.load import load_own
from benchmark.data.own.roles import Roles


def load(content, name="data.csv", **roles):
    """Text or bytes go through a file; anything else goes in as it is."""
    if isinstance(content, str | bytes):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        content = name
    return load_own(content, "data", Roles(**roles), Downloader())


def online(stall_seconds=0.3):
    return Downloader(offline=False, stall_seconds=stall_seconds, pause_seconds=0)


def said(dataset):
    return " ".join(dataset.info.notes)
