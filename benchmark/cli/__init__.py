"""The `bench` command. Heavy libraries load inside the commands, so that help is instant."""

import gc
import os
import signal
import sys
from typing import Any

import click

from benchmark import __version__
from benchmark.cli.catalogue import data, list_things
from benchmark.cli.running import predict, report, reproduce, run
from benchmark.errors import BenchError
from benchmark.files import Forgiving

INTERRUPTED = 130


class _Bench(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BenchError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except OSError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            click.echo(
                "\nInterrupted. Finished trials are stored; the same command goes on.", err=True
            )
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Bench,
    commands=[run, reproduce, report, predict, list_things, data],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="basisbench")
def bench() -> None:
    """Reproduce the LPBN and tunable-RBF papers, or put your data or method in their tables.

    \b
    bench run --dataset concrete
    bench run --dataset sales.csv --target price
    bench reproduce
    """


def main() -> None:
    # This process only coordinates. With no pools of threads, workers can start as its copies.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    gc.set_threshold(50_000)  # at the default, imports spend a fifth of their time collecting
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    sys.stdout, sys.stderr = (stdout := Forgiving(sys.stdout)), Forgiving(sys.stderr)
    try:
        bench(prog_name="bench")
    except SystemExit:
        gc.freeze()  # the last collection would only delay the exit
        if stdout.error and not isinstance(stdout.error, BrokenPipeError):
            sys.exit(f"Error: Cannot write to standard output: {stdout.error.strerror}.")
        raise
