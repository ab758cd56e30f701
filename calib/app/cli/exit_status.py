"""Turns the way that a command ended into its exit status.

Python and Typer exit with 1 for all sorts of trouble. Here 1 means only that a check failed.
"""

import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from calib.text.commands import option

DONE, CHECK_FAILED, CANNOT_BE_DONE, CRASHED = 0, 1, 2, 3
# A shell gives these to a program that SIGINT or SIGPIPE has ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


class CheckFailed(Exception):
    """The command did its work, and the check that the user asked for failed."""


def status_of(command: Callable[[], None]) -> int:
    """Runs the command, and says on standard error why it stopped, if it has not said so."""
    try:
        command()
    except CheckFailed:
        return CHECK_FAILED
    except SystemExit as request:
        return _requested_status(request)
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        _say(
            f"calib ran out of memory{detail}. What was saved before is safe. Close other "
            f"programs, or try fewer {option('workers')} or a lower {option('th')}."
        )
        return CANNOT_BE_DONE
    except BaseException as error:
        return _report_crash(error)
    return DONE


def _requested_status(request: SystemExit) -> int:
    """The status for a call of `sys.exit`. Typer and other packages give 1 for any trouble."""
    if request.code is None:
        return DONE
    if isinstance(request.code, int) and request.code != CHECK_FAILED:
        return request.code
    handled = request.__context__
    if isinstance(handled, BrokenPipeError):
        return PIPE_CLOSED
    if handled and isinstance(handled.__cause__, EOFError):  # Typer takes it for Ctrl-D
        return _report_crash(handled.__cause__)
    _say(f"The command was stopped before it was done (reason given: {request.code}).")
    return CANNOT_BE_DONE


def _report_crash(error: BaseException) -> int:
    _say("".join(traceback.format_exception(error)))
    _say("calib stopped on an error that it did not expect. What was saved before is safe.")
    return CRASHED


def _say(text: str) -> None:
    # Standard error may itself be what failed, and raising here would give status 1.
    with suppress(OSError):
        print(text, file=sys.stderr)
