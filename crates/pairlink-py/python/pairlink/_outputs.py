"""Guards for saving: input files are not overwritten, and SIGTERM leaves no temporary files."""

import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

from ._frames import Path


def validate_outputs(output_paths: Iterable[Path], input_paths: Sequence[str]) -> None:
    """Raises `FileExistsError` if one of `output_paths` is the same file as one of `input_paths`."""
    for output_path in filter(os.path.exists, output_paths):
        if any(os.path.samefile(output_path, input_path) for input_path in filter(os.path.exists, input_paths)):
            raise FileExistsError(f"{output_path} is an input and would be overwritten; choose another output")


@contextmanager
def defer_sigterm() -> Iterator[None]:
    """Delays the default action of SIGTERM until native code returns to Python, as already happens for SIGINT.

    Only the main thread can set a handler, and the application's own handler is not replaced.
    """
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _raise_with_default_action)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _raise_with_default_action(signal_number: int, _frame: FrameType | None) -> None:
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
