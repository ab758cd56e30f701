"""Has the kernels compiled during a long scan, so that the next command need not wait for them."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from calib.core.media.kinds import Kind

# A library with fewer files gets by without the compiler.
FEWEST_FILES = {"image": 2500, "video": 100}
# A quicker scan would end before anything is compiled.
SECONDS_BEFORE = 5.0


@contextmanager
def compiling_meanwhile(kinds: Iterable[Kind]) -> Iterator[None]:
    """Rehearse in another process, if files of these `kinds` are many. It ends with the block."""
    many = [kind for kind, files in Counter(kinds).items() if files >= FEWEST_FILES[kind]]
    has_ended = Event()
    rehearsal = Thread(target=_rehearse, args=(many, has_ended))
    rehearsal.start()
    try:
        yield
    finally:
        has_ended.set()
        rehearsal.join()


def _rehearse(kinds: list[Kind], has_ended: Event) -> None:
    if not kinds or has_ended.wait(SECONDS_BEFORE):
        return
    # Whatever goes wrong here, the kernels are still compiled when they are needed.
    with suppress(OSError), TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-m", "calib.app.rehearsal", *kinds]
        nowhere = subprocess.DEVNULL
        with subprocess.Popen(
            command,
            cwd=Path(__file__).parents[2],  # so that it runs this very copy of calib
            env=os.environ | {"CALIB_HOME": folder},
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
        ) as process:
            has_ended.wait()
            process.kill()
