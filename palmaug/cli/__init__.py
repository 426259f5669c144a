"""The command line. Each command parses, calls one library function and prints."""

import os
import sys
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from palmaug.cli.auditing import COMMANDS as AUDITING
from palmaug.cli.console import escape_what_cannot_be_printed, say
from palmaug.cli.learn import COMMANDS as LEARN
from palmaug.cli.make import COMMANDS as MAKE
from palmaug.cli.measure import COMMANDS as MEASURE
from palmaug.cli.sets import COMMANDS as SETS
from palmaug.errors import PalmaugError
from palmaug.system.processes import collect_rarely
from palmaug.system.signals import resend_dropped_signal
from palmaug.version import VERSION

JOINING = (
    "to use two folders, put them (or links to them) into one, or build a set of each and open them together: "
    "palmaug.open([one, other])"
)


class _Command(TyperCommand):
    """Refuses an option that is given twice, where Click would keep the last value and drop the others."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        *_, given = self.make_parser(context).parse_args(list(arguments))
        for parameter, count in Counter(given).items():
            if count > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                advice = JOINING if parameter.name == "src" else "give it once"
                raise PalmaugError(f"{parameter.opts[0]} is given {count} times, but takes one value; {advice}")
        return super().parse_args(context, arguments)


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
COMMANDS: dict[str, Any] = {**MAKE, **SETS, **AUDITING, **LEARN, **MEASURE}
for name, command in COMMANDS.items():
    app.command(name, cls=_Command)(command)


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
    collect_rarely()
    sys.unraisablehook = resend_dropped_signal
    # PyTorch's idle threads spin a hundred times as long by default, which slows training tenfold on a shared core.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    escape_what_cannot_be_printed()
    run()


def run(arguments: list[str] | None = None) -> None:
    """Run one command, by default that of the command line, and exit with its status."""
    try:
        app(arguments, prog_name="palmaug")
    except PalmaugError as error:
        say(f"error: {error}")
        sys.exit(1)
    except MemoryError:
        say("error: out of memory; raise the limit (ulimit -v) or free some, and run the same command again")
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(1)
