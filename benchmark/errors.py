"""Errors that a user can act on. The command line prints them without a traceback."""


class BenchError(Exception):
    """The run cannot go on; the message says why and what to do."""

    exit_status = 1


class UsageError(BenchError):
    """The request itself is wrong: an unknown name, option, key or parameter."""

    exit_status = 2


class DataError(BenchError):
    """Data were refused."""


class DataUnavailableError(DataError):
    """No source of a dataset could be reached."""


class StoreError(BenchError):
    """The output folder or its store cannot be used."""


def describe(error: BaseException) -> str:
    """An exception's type and message on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())
