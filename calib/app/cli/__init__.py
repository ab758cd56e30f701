"""The `calib` command: parse, call, print."""

import os
import sys

from calib.app.cli.exit_status import status_of


def main() -> None:
    sys.exit(status_of(_run))


def _run() -> None:
    # Otherwise numpy's idle threads spin on every core while the command starts.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")
    # Loaded here, so that a broken installation gets the status of a crash.
    from calib.app.cli.commands import run

    run()
