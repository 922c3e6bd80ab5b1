"""Secure connections that are checked alike on every Python, and why one failed."""

import ssl
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import create_urllib3_context

_UNKNOWN_ISSUER = (
    "the server's certificate has an unknown issuer; if a proxy inspects your traffic, "
    "set REQUESTS_CA_BUNDLE to a file that holds its certificate"
)
# By OpenSSL's X509_V_ERR codes.
_CAUSES = {
    9: "the server's certificate is not valid yet; check this machine's clock",
    10: "the server's certificate has expired, or this machine's clock is wrong",
    **dict.fromkeys((2, 18, 19, 20, 21), _UNKNOWN_ISSUER),
    **dict.fromkeys((62, 64), "the server's certificate is for another host"),
}


class _BrowserChecks(HTTPAdapter):
    """Chain and host name, without the strict mode in which Python 3.13 refuses some old roots."""

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        context = create_urllib3_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return host, {**pool, "ssl_context": context}


def open_session() -> requests.Session:
    opened = requests.Session()
    opened.mount("https://", _BrowserChecks())
    return opened


def diagnose_failure(error: BaseException) -> tuple[str, bool]:
    """The cause of a failure, and whether another attempt would meet it too."""
    while not isinstance(error, ssl.SSLError) and (cause := error.__cause__ or error.__context__):
        error = cause
    if isinstance(error, ssl.SSLCertVerificationError):
        other = f"the server's certificate is refused: {error.verify_message}"
        return _CAUSES.get(error.verify_code, other), True
    return f"the secure connection failed: {getattr(error, 'reason', None) or error}", False
