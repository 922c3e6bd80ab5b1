import ssl
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from benchmark.data import download, tls
from benchmark.data.own.load import load_own
from benchmark.data.own.roles import Roles
from benchmark.errors import DataUnavailableError
from data.own_files import online

BODY = bytes(range(256)) * 2048
HALF = len(BODY) // 2
TAG = {"ETag": '"1"'}


def get(server, *replies, downloader=None):
    server.routes = {"/file": list(replies)}
    (downloader or online()).get(f"{server.url}/file", Path("file"))
    return Path("file").read_bytes()


def cut(headers=TAG, fault="cut"):
    return {"fault": fault, "body": BODY, "headers": headers}


def part(start, stop=None, headers=TAG):
    span = f"bytes {start}-{(stop or len(BODY)) - 1}/{len(BODY)}"
    return {"status": 206, "body": BODY[start:stop], "headers": headers | {"Content-Range": span}}


def busy(wait):
    return {"status": 429, "headers": {"Retry-After": wait}}


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=(asked := []).append))
    return asked


def test_retry_after_is_honoured_in_seconds_or_as_a_date(server, waits, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    assert get(server, busy("7"), busy(formatdate(1_800_000_030, usegmt=True)), BODY) == BODY
    assert get(server, busy("soon"), BODY) == BODY
    assert waits == [7, 30, 0]


@pytest.mark.parametrize(
    ("body", "reason"),
    [(b"Quota\n exceeded", ": Quota exceeded"), (b"<p>No</p>", ""), (b"\x1b[2Jcleared", "")],
)
def test_a_refusal_gives_the_servers_reason_if_that_is_plain_text(server, body, reason):
    with pytest.raises(DataUnavailableError, match=f"^HTTP 403 Forbidden{reason}$"):
        get(server, {"status": 403, "body": body})


def test_a_longer_wait_is_left_to_the_user(server, waits):
    with pytest.raises(DataUnavailableError, match="try again in 3,600 s"):
        get(server, busy("3600"), BODY)
    assert waits == []


def test_a_stall_is_retried_until_the_host_has_stalled_for_two_files(server):
    downloader = online()
    assert get(server, ("silent", b""), BODY, downloader=downloader) == BODY
    downloader.stall_seconds = 0.05
    for said in ("in 2 attempts", "in 2 attempts", "keeps stalling"):
        with pytest.raises(DataUnavailableError, match=said):
            get(server, ("silent", b""), downloader=downloader)


@pytest.mark.parametrize(
    ("headers", "fault"), [(TAG, "stall"), ({"Last-Modified": formatdate(0, usegmt=True)}, "cut")]
)
def test_a_file_that_was_cut_short_is_resumed_while_it_grows(server, headers, fault):
    steps = [part(HALF + i, HALF + i + 1, headers) for i in range(4)]
    assert get(server, cut(headers, fault), *steps, part(HALF + 4, None, headers)) == BODY
    asked = server.headers[1]
    assert (asked["Range"], asked["If-Range"]) == (f"bytes={HALF}-", *headers.values())


@pytest.mark.parametrize(
    "replies",
    [[], [416], [part(HALF - 1)], [part(HALF, None, {"ETag": '"2"'})]],
    ids=["ignores ranges", "refuses the range", "sends another range", "has another version"],
)
def test_a_file_starts_again_if_the_server_cannot_resume_it(server, replies):
    assert get(server, cut(), *replies, BODY[::-1]) == BODY[::-1]


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"1"'}, TAG | {"Content-Encoding": "other"}])
def test_no_range_is_asked_of_a_body_that_cannot_be_identified(server, headers):
    assert get(server, cut(headers), BODY) == BODY
    assert "Range" not in server.headers[1]


@pytest.fixture
def secure(server, monkeypatch):
    """Gives the server a certificate, and the client an authority to trust."""

    def use(certificate, trusted):
        certificate.configure_cert(context := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
        server.context, server.url = context, server.url.replace("http:", "https:")
        trusted.cert_pem.write_to_path("trusted.pem")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "trusted.pem")
        monkeypatch.setenv("BENCH_OPENML", server.url)

    return use


@pytest.mark.parametrize("cause", ["has expired", "for another host", "an unknown issuer"])
def test_a_refused_certificate_is_named(server, secure, cause):
    authority, now = trustme.CA(), datetime.now(UTC)
    certificate = authority.issue_cert(
        "other.test" if "host" in cause else "127.0.0.1",
        not_after=now + timedelta(-1 if "expired" in cause else 1),
    )
    secure(certificate, trustme.CA() if "issuer" in cause else authority)
    with pytest.raises(DataUnavailableError, match=cause):
        get(server, BODY)
    with pytest.raises(DataUnavailableError, match=cause):
        load_own("openml:7", "toy", Roles(), online(10))
    assert server.requests == []


def test_an_old_root_is_accepted_where_python_is_strict(server, secure, monkeypatch):
    key_pem = trustme.CA().private_key_pem.bytes()
    key, now = serialization.load_pem_private_key(key_pem, None), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Old root"), timedelta(1)
    root = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(True, None), critical=False)  # strict mode's objection
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    authority = trustme.CA.from_pem(root.public_bytes(serialization.Encoding.PEM), key_pem)
    secure(authority.issue_cert("127.0.0.1"), authority)
    create = tls.create_urllib3_context

    def strict():
        context = create()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(tls, "create_urllib3_context", strict)
    assert get(server, BODY) == BODY
