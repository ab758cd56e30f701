"""The `calib` command: parse, call, print."""

import sys

from calib.app.cli.exit_status import status_of


def main() -> None:
    sys.exit(status_of(_run))


def _run() -> None:
    # Loaded here, so that a broken installation gets the status of a crash.
    from calib.app.cli.commands import run

    run()
