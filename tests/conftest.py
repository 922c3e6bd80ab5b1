import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # one worker a run by default, as the tests run in parallel
# As in pyproject.toml, for the processes that the tests start. Other warnings stay out of stderr.
os.environ["PYTHONWARNINGS"] = (
    "ignore,error::DeprecationWarning,error::FutureWarning,error::PendingDeprecationWarning"
)

import pytest
from hypothesis import settings

from support import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No network, no mirror, an empty data cache and a working folder of the test's own."""
    monkeypatch.setenv("BENCH_OFFLINE", "1")
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "cache"))
    monkeypatch.delenv("BENCH_MIRROR", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mirror(monkeypatch):
    if not SHARED.is_dir():
        pytest.skip("the real data are not in ../shared")
    monkeypatch.setenv("BENCH_MIRROR", str(SHARED / "mirror"))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.headers.append(self.headers)
        replies = self.server.routes.get(self.path, [404])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if isinstance(reply, int):
            return self.send_error(reply)
        if not isinstance(reply, dict):
            fault, body = reply if isinstance(reply, tuple) else ("", reply)
            reply = {"fault": fault, "body": body}
        fault, body = reply.get("fault"), reply.get("body", b"")
        if fault == "silent":
            return time.sleep(1)
        self.send_response(reply.get("status", 200))
        for header in reply.get("headers", {}).items():
            self.send_header(*header)
        if fault != "unsized":
            self.send_header("Content-Length", str(1 << 40 if fault == "huge" else len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault else body)
        if fault == "stall":
            time.sleep(1)

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    context = None

    def get_request(self):
        connection, address = super().get_request()
        if self.context:
            connection = self.context.wrap_socket(connection, server_side=True)
        return connection, address


@pytest.fixture
def server(monkeypatch):
    """A loopback server, which speaks TLS once it is given a `context`.

    `routes[path]` lists its replies: a status, bytes, (fault, bytes), or a dict with any of
    status, headers, body and fault. `requests` and `headers` record what was asked.
    """
    with _Server(("127.0.0.1", 0), _Handler) as http:
        http.routes, http.requests, http.headers = {}, [], []
        http.url = f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("BENCH_OPENML", http.url)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()
