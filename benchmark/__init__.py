"""basisbench: reproduce published tables, and add your own data or method to them."""

from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"
__all__ = ["Results", "predict", "redraw", "reproduce", "run"]

if TYPE_CHECKING:
    from benchmark.api import predict, redraw, reproduce, run
    from benchmark.report.output import Results
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `bench --help` imports no numerical library.
        if name in __all__:
            from benchmark import api

            return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
