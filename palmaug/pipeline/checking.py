"""`verify`: a set's shards and splits against its manifest."""

from pathlib import Path

from palmaug.errors import PalmaugError
from palmaug.progress import Progress, silent
from palmaug.splits.checks import split_faults
from palmaug.store.manifest import Manifest
from palmaug.store.verification import verify_shards
from palmaug.system.files import StrPath


def verify(set: StrPath, *, progress: Progress = silent) -> Manifest:
    """Check every byte of a set against its manifest, and read each of its splits.

    For a lazy set it also makes a sample of each photo's variants, to see that this machine gives the same bytes.

    Parameters
    ----------
    set : path
        The set's folder.
    progress : callable, optional
        Called with a stage's name, the units done and the units in all.

    Returns
    -------
    Manifest
        The set's manifest. Any fault raises `PalmaugError` instead, which names each bad shard.

    Examples
    --------
    >>> palmaug.verify("shards")
    <palmaug Manifest: 32 photos of 4 palms, recipe paper>
    """
    manifest = verify_shards(set, progress)
    if faults := split_faults(Path(set), manifest):
        raise PalmaugError("\n".join(faults))
    return manifest
