"""Running the two models on LiteRT, Google's own runtime, which must first prove that it computes them right."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator

import numpy as np

from palmaug.errors import PalmaugError
from palmaug.roi.landmarks import model_files
from palmaug.roi.landmarks.model_files import DETECTOR, LANDMARKER

# Numbers of each model's first output for `_test_picture`, in pixels of its input.
EXPECTED = {
    DETECTOR: (0.846, -1.162, -0.664, 0.734, -2.896, 3.242, 1.604, 2.45),
    LANDMARKER: (125.077, 130.769, 10.766, 102.647, 99.014, 2.827, 108.92, 74.387),
}
CHECKED = 8  # numbers, spread evenly over that output
TOLERANCE = 0.05  # pixels; processors differ by a thousandth, and faulty runtimes have been whole pixels off
STDERR = 2


class Network:
    """A model that takes a square RGB picture of `side` pixels."""

    def __init__(self, name: str) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError as error:
            raise PalmaugError(
                f"the finder `landmarks` needs the package ai-edge-litert, which did not load ({error}); "
                "install it with pip or, if it has no build for this Python or system, pass --finder outline"
            ) from None
        model_files.ensure()
        self._interpreter = Interpreter(model_content=model_files.read(name), num_threads=1)
        with _without_stderr():  # LiteRT announces itself there, once in every worker, and has no setting for it
            self._interpreter.allocate_tensors()
        (self._input,) = self._interpreter.get_input_details()
        self._outputs = sorted(self._interpreter.get_output_details(), key=lambda output: output["name"])
        self._lock = threading.Lock()
        self.side = int(self._input["shape"][1])

    def __call__(self, picture: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            np.multiply(picture, np.float32(1 / 255), out=self._interpreter.tensor(self._input["index"])()[0])
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(output["index"])[0] for output in self._outputs]


@functools.cache
def load(name: str) -> Network:
    """The model, downloaded if need be, once it has given the known answer to a test picture."""
    network = Network(name)
    answer = network(_test_picture(network.side))[0].ravel()
    if not np.allclose(answer[:: len(answer) // CHECKED][:CHECKED], EXPECTED[name], rtol=0, atol=TOLERANCE):
        raise PalmaugError(
            f"this version of ai-edge-litert computes {name} wrongly on this machine; "
            "install another version, or pass --finder outline"
        )
    return network


def _test_picture(side: int) -> np.ndarray:
    rows, columns, planes = np.ogrid[:side, :side, :3]
    return ((rows * rows // 50 + rows * columns // 30 + 2 * columns + 40 * planes) % 256).astype(np.uint8)


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        saved = os.dup(STDERR)
        os.dup2(nowhere.fileno(), STDERR)
        try:
            yield
        finally:
            os.dup2(saved, STDERR)
            os.close(saved)
