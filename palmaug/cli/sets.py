"""The commands that read a set."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import palmaug
from palmaug.cli.console import as_text, bars, printable, say
from palmaug.errors import counted

Set = Annotated[Path, Argument(metavar="SET", help="The folder that `palmaug build` wrote.")]


def _size(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text) if "." in text else int(text)
    except ValueError:
        raise BadParameter(f"{text!r} is neither a count (6) nor a share (0.75 or 75%)") from None


def _synthetic(text: str) -> bool | str:
    answers: dict[str, bool | str] = {"yes": True, "no": False, "only": "only"}
    if text.lower() not in answers:
        raise BadParameter(f"{text!r} is not yes, no or only")
    return answers[text.lower()]


Size = Annotated[Any, Option(metavar="SIZE", parser=_size, help="A count (6) or a share (0.75 or 75%).")]


def info(set: Set, json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Print a set's counts, splits and fingerprint."""
    from palmaug.cli.summary import describe_set
    from palmaug.system.files import to_json

    print(to_json(palmaug.info(set)).decode().strip() if json else describe_set(set))


def verify(set: Set) -> None:
    """Check every byte of a set against its manifest, and name each bad shard or split."""
    with bars() as progress:
        manifest = palmaug.verify(set, progress=progress)
    print(f"ok: every byte of {counted(len(manifest.shards), 'shard')} fits the fingerprint {manifest.fingerprint}")


def preview(
    set: Set,
    out: Annotated[Path, Option(metavar="FILE", help="The PNG file to write.")],
    photo: Annotated[
        str | None, Option(metavar="PATH", parser=as_text, help="Whose variants to show. Default: the first.")
    ] = None,
) -> None:
    """Draw a contact sheet of one photo's variants and of a sample of ROIs."""
    palmaug.preview(set, out, photo=photo)
    print(printable(str(out)))


def split(
    set: Set,
    protocol: Annotated[
        str | None, Option(metavar="NAME", help="What is divided: photo, session, subject, palm, given or paper.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Written as SET/splits/NAME.json. Default: the protocol.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides which photos go where.")] = 0,
    train: Size = None,
    val: Size = None,
    test: Size = None,
    first: Annotated[bool, Option("--first", help="Take captures, palms or people in order, not at random.")] = False,
    train_session: Annotated[
        str | None, Option(metavar="NAME", parser=as_text, help="The session that trains. Default: the earliest.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Write NAME-1 to NAME-K, which test each unit once.")] = None,
    from_: Annotated[
        list[Path] | None,
        Option(
            "--from", metavar="PATH", help="Take the parts from a CSV, train.txt, test.txt or a set; may be repeated."
        ),
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the split as a list of paths; alone, an existing one.")
    ] = None,
) -> None:
    """Divide a set into train, val and test."""
    from palmaug.cli.summary import describe_splits

    sizes = {"train": train, "val": val, "test": test}
    made = palmaug.split(
        set, protocol, name, seed=seed, first=first, train_session=train_session, folds=folds, from_=from_, csv=csv,
        **sizes,
    )  # fmt: skip
    print(describe_splits(set, [each.name for each in made] if isinstance(made, list) else [made.name]))


def export(
    set: Set,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    split: Annotated[str, Option(metavar="NAME", help="Which split's parts to write.")] = "default",
    format: Annotated[
        str, Option(metavar="NAME", help="lists: with train.txt and test.txt. folders: one a palm, with a data card.")
    ] = "lists",
    synthetic: Annotated[
        Any, Option(metavar="yes|no|only", parser=_synthetic, help="Whether to write the generated palms.")
    ] = "yes",
    variants: Annotated[bool, Option("--variants", help="Write every variant too.")] = False,
    family: Annotated[list[str] | None, Option(metavar="NAME", help="Write only this family; may be repeated.")] = None,
    equal: Annotated[bool, Option("--equal", help="Give all palms the same number of training images.")] = False,
) -> None:
    """Write image files: for CompNet and CCNet, or for ImageFolder and Hugging Face."""
    with bars() as progress:
        done = palmaug.export(
            set, out, split, format=format, synthetic=synthetic, variants=variants, families=family, equal=equal,
            progress=progress,
        )  # fmt: skip
    for note in done.notes:
        say(f"note: {note}")
    images = ", ".join(f"{count:,} {part}" for part, count in done.images.items())
    print(printable(f"{images} images in {out}"))
    print(f"classes: {', '.join(f'{count:,} {part}' for part, count in done.classes.items())}")


COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__: command for command in (info, verify, preview, split, export)
}
