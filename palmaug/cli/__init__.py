"""The command line. Each command parses, calls one library function and prints."""

import io
import os
import sys
from typing import Annotated, Any

import typer

from palmaug.cli.console import say
from palmaug.cli.learn import COMMANDS as LEARN
from palmaug.cli.make import COMMANDS as MAKE
from palmaug.cli.measure import COMMANDS as MEASURE
from palmaug.cli.use import COMMANDS as USE
from palmaug.errors import PalmaugError
from palmaug.system.signals import resend_dropped_signal
from palmaug.version import VERSION

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
COMMANDS: dict[str, Any] = {**MAKE, **USE, **LEARN, **MEASURE}
for name, command in COMMANDS.items():
    app.command(name)(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"palmaug {VERSION}")
        raise typer.Exit


@app.callback()
def _palmaug(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Turn raw palm photos into augmented, reproducible training sets. Start with `palmaug demo`."""


def main() -> None:
    sys.unraisablehook = resend_dropped_signal
    # PyTorch's idle threads spin a hundred times as long by default, which slows training tenfold on a shared core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal need not know every letter of a palm's name
    try:
        app(prog_name="palmaug")
    except PalmaugError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(1)
