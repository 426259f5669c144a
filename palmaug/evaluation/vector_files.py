"""Vectors that another framework wrote: an `.npz` file with the arrays `paths` and `vectors`."""

import unicodedata
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from palmaug.errors import PalmaugError, counted, some
from palmaug.evaluation.protocol import Images
from palmaug.evaluation.recognisers import Recogniser, unit_vectors
from palmaug.store.manifest import Manifest

MAX_BYTES = 4 << 30  # unpacked
HOW = "write it with np.savez(file, paths=[str, ...], vectors=array)"
# What zipfile and NumPy's header parser raise on damaged bytes.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, MemoryError),
    *(ValueError, TypeError, OverflowError, SyntaxError, TokenError),
)


def of_file(file: Path, manifest: Manifest) -> Recogniser:
    """A recogniser that looks each photo's vector up. Rows for files that are not in the set are ignored."""
    paths, vectors = _read(file)
    rows = _rows_of_sources(paths, manifest, file)

    def embed(images: Images) -> np.ndarray:
        if images.variants.any():
            raise PalmaugError(f"{file} holds one vector for each photo, so it cannot be tested on variants")
        if len(missing := images.sources[rows[images.sources] < 0]):
            raise PalmaugError(
                f"{file} has no vector for {some([manifest.sources[source].path for source in missing], 3)}; each of "
                f"its paths, such as {paths[0]!r}, must end with a photo's path in the set's manifest"
            )
        return unit_vectors(vectors[rows[images.sources]], len(images), str(file))

    unknown = len(paths) - int((rows >= 0).sum())
    notes = (f"{counted(unknown, 'vector')} of files that are not in the set were ignored",) if unknown else ()
    return Recogniser(str(file), "vectors", embed, notes=notes)


def _read(file: Path) -> tuple[list[str], np.ndarray]:
    if not file.is_file():
        raise PalmaugError(f"the file of vectors {file} {'is not a file' if file.exists() else 'does not exist'}")
    try:
        with zipfile.ZipFile(file) as listing, np.load(file, allow_pickle=False) as archive:
            if sum(member.file_size for member in listing.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 30} GiB")
            if not {"paths", "vectors"} <= set(archive):
                raise ValueError(f"it holds {some(list(archive)) or 'nothing'}, and not `paths` and `vectors`")
            paths, vectors = np.asarray(archive["paths"]), np.asarray(archive["vectors"])
            if paths.dtype.kind not in "US" or paths.ndim != 1 or not paths.size * paths.itemsize:
                raise ValueError(f"`paths` is {paths.dtype} of the shape {paths.shape}, and not a list of texts")
            names = (np.char.decode(paths, "utf-8") if paths.dtype.kind == "S" else paths).tolist()
    except (*DAMAGE, SystemError) as error:  # the last is NumPy's answer to a character beyond Unicode
        cause = "an array holds Python objects, which could run code" if "allow_pickle" in str(error) else error
        raise PalmaugError(f"{file} is not a file of vectors: {cause}; {HOW}") from None
    if vectors.ndim < 2 or len(vectors) != len(names):
        raise PalmaugError(f"{file} has {len(names):,} paths and vectors of the shape {vectors.shape}; give one a path")
    return names, vectors


def _rows_of_sources(paths: list[str], manifest: Manifest, file: Path) -> np.ndarray:
    """Each source's row, or −1. A path names the source whose own path is its longest ending."""
    sources = {_parts(source.path): index for index, source in enumerate(manifest.sources)}
    depth, rows = max(map(len, sources)), np.full(len(manifest.sources), -1)
    for row, path in enumerate(paths):
        parts = _parts(path)[-depth:]
        source = next((sources[parts[k:]] for k in range(len(parts)) if parts[k:] in sources), None)
        if source is None:
            continue
        if rows[source] >= 0:
            raise PalmaugError(
                f"{file} has two vectors for the photo {manifest.sources[source].path}, under "
                f"{paths[rows[source]]!r} and {path!r}; keep one"
            )
        rows[source] = row
    return rows


def _parts(path: str) -> tuple[str, ...]:
    """The same for a path as Windows, macOS and Linux write it."""
    return tuple(unicodedata.normalize("NFC", path).replace("\\", "/").split("/"))
