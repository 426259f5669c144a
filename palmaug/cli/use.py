"""The commands that read a set."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import palmaug
from palmaug.cli.console import bars, say
from palmaug.errors import counted

Set = Annotated[Path, Argument(metavar="SET", help="The folder that `palmaug build` wrote.")]


def _size(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text) if "." in text else int(text)
    except ValueError:
        raise BadParameter(f"{text!r} is neither a count (6) nor a share (0.75 or 75%)") from None


Size = Annotated[Any, Option(metavar="SIZE", parser=_size, help="A count (6) or a share (0.75 or 75%).")]


def info(set: Set, json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Print a set's counts, splits and fingerprint."""
    from palmaug.cli.summary import describe_set
    from palmaug.system.files import to_json

    print(to_json(palmaug.info(set)).decode().strip() if json else describe_set(set))


def verify(set: Set) -> None:
    """Check every byte of a set against its manifest, and name each bad shard."""
    with bars() as progress:
        manifest = palmaug.verify(set, progress=progress)
    print(f"ok: every byte of {counted(len(manifest.shards), 'shard')} fits the fingerprint {manifest.fingerprint}")


def preview(
    set: Set,
    out: Annotated[Path, Option(metavar="FILE", help="The PNG file to write.")],
    photo: Annotated[str | None, Option(metavar="PATH", help="Whose variants to show. Default: the first.")] = None,
) -> None:
    """Draw a contact sheet of one photo's variants and of a sample of ROIs."""
    palmaug.preview(set, out, photo=photo)
    print(out)


def split(
    set: Set,
    protocol: Annotated[Any, Option(metavar="photo|session|subject|paper", parser=str, help="What stays together.")],
    name: Annotated[str, Option("--name", metavar="NAME", help="Written as SET/splits/NAME.json.")],
    seed: Annotated[int, Option(metavar="N", help="Decides which photos go where.")] = 0,
    train: Size = None,
    val: Size = None,
    test: Size = None,
    first: Annotated[bool, Option("--first", help="Take captures in their order, not at random.")] = False,
) -> None:
    """Divide a set into train, val and test."""
    from palmaug.cli.summary import describe_split

    palmaug.split(set, protocol, name, seed=seed, train=train, val=val, test=test, first=first)
    print(describe_split(set, name))


def export(
    set: Set,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    split: Annotated[str, Option(metavar="NAME", help="Which split's parts to list.")] = "default",
    variants: Annotated[bool, Option("--variants", help="Write every variant too.")] = False,
    family: Annotated[list[str] | None, Option(metavar="NAME", help="Write only this family; may be repeated.")] = None,
) -> None:
    """Write image files with train.txt and test.txt, as CompNet and CCNet read them."""
    with bars() as progress:
        done = palmaug.export(set, out, split, variants=variants, families=family, progress=progress)
    for note in done.notes:
        say(f"note: {note}")
    print(f"{', '.join(f'{count:,} {part}' for part, count in done.images.items())} images in {out}")


COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__: command for command in (info, verify, preview, split, export)
}
