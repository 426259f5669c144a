"""The command that checks a set's labels."""

from collections.abc import Callable
from typing import Annotated

from typer import Option

import palmaug
from palmaug.cli.console import bars, printable
from palmaug.cli.sets import Set
from palmaug.errors import counted, some


def audit(set: Set, json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Match the ROIs against their labels: find misfiled photos, bad crops and doubled palms. It changes nothing."""
    from palmaug.system.files import to_json

    with bars() as progress:
        result = palmaug.audit(set, progress=progress)
    if json:
        print(to_json(result).decode().strip())
        return
    for finding in result.findings:
        print(printable(f"{finding.kind}: {finding.message}"))
        if len(finding.paths) > 1:
            print(printable(f"    {some(finding.paths, 12)}"))
    audited = f"{counted(result.photos, 'photo')} of {counted(result.palms, 'palm')}"
    print(f"{counted(len(result.findings), 'finding')} in {audited}")
    if result.absent:
        print(f"not audited: {counted(result.absent, 'photo')} that this copy of the set lacks")
    if result.findings:
        print("to see and mend them, repeat the build's command with --review PAGE.html")


COMMANDS: dict[str, Callable[..., None]] = {"audit": audit}
