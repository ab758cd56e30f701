"""Shows what a long step is doing: in a terminal, a notebook, a page or a log."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import TypeVar

from calib.text.notebook import NotebookBar, in_notebook
from calib.text.wording import clock, printable

Item = TypeVar("Item")
# Takes a text and how much is done, if that is known. An empty text takes the last one away.
Show = Callable[[str, float | None], None]

QUIET_SECONDS = 1.0
_TICK_SECONDS, _LOG_SECONDS, _BAR_WIDTH = 0.2, 10, 20
_LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
_THREAD = threading.local()

# What holds up the steps of all threads, such as the compiler.
holdups: list[str] = []


@dataclass(eq=False)
class Step:
    """So many things are `done` of a `total`, or else `measure` may give the share that is."""

    doing: str
    total: int | None = None
    shown: bool = True
    measure: Callable[[], float] | None = None
    done: int = 0
    # The share that is done of each thing that is under way, by its name.
    under_way: dict[str, float] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def update(self, count: int = 1) -> None:
        self.done += count

    @property
    def share(self) -> float | None:
        if self.total:
            return min((self.done + sum(self.under_way.copy().values())) / self.total, 1)
        return self.measure() if self.measure else None

    def __str__(self) -> str:
        seconds, share = time.monotonic() - self.started, self.share
        count = (
            f" {self.done:,} of {self.total:,}"
            if self.total
            else f" {share or 0:.0%}" * bool(share)
        )
        times = (
            f"{_clock(seconds * (1 - share) / share)} left"
            if share
            else f"{_clock(seconds)} so far"
        )
        parts = [f"{name} {own:.0%}" for name, own in self.under_way.copy().items()]
        return printable(", ".join([self.doing + count, times, *holdups[:1], *parts[:1]]))


@contextmanager
def progress(
    doing: str,
    total: int | None = None,
    *,
    shown: bool = True,
    measure: Callable[[], float] | None = None,
    logged: bool = False,
) -> Iterator[Step]:
    """The innermost step is shown, after a second. One that is not `shown` hides those inside.

    One that is `logged` leaves a last line in a log, however quick it is.
    """
    step, steps = Step(doing, total, shown, measure), _steps()
    steps.append(step)
    try:
        with _displaying(steps, outermost=len(steps) == 1 and shown):
            yield step
        if logged and total and shown and _display() == (_log, _LOG_SECONDS):
            _log(f"{doing} {step.done:,} of {total:,}", None)
    finally:
        steps.remove(step)


def tracked(items: Iterable[Item], doing: str, count: int) -> Iterator[Item]:
    """`count` items, with the share that has come."""
    with progress(doing) as step:
        step.measure = lambda: step.done / max(count, 1)
        for item in items:
            step.update()
            yield item


def current_step() -> Step:
    """This thread's innermost one."""
    return next(reversed(_steps()), None) or Step("")


@contextmanager
def progress_to(listener: Callable[[str], None]) -> Iterator[None]:
    """This thread's progress goes to `listener` meanwhile, and not to standard error."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def _clock(seconds: float) -> str:
    return clock(round(seconds)).removesuffix(".0")


def _steps() -> list[Step]:
    steps: list[Step] = vars(_THREAD).setdefault("steps", [])
    return steps


@contextmanager
def _displaying(steps: list[Step], *, outermost: bool) -> Iterator[None]:
    """From a thread of its own, so that the time runs on while the work has nothing to tell."""
    if not outermost or (display := _display()) is None:
        yield
        return
    (show, tick), ended = display, threading.Event()

    def follow() -> None:
        pause = QUIET_SECONDS * (1 + (show is _log))
        with suppress(OSError, ValueError):  # its stream was closed
            while not ended.wait(pause):
                pause, now = tick, steps.copy()
                if now and all(step.shown for step in now):
                    show(str(now[-1]), now[-1].share)
            show("", None)

    ticker = threading.Thread(target=copy_context().run, args=(follow,), daemon=True)
    ticker.start()
    try:
        yield
    finally:
        ended.set()
        ticker.join()


def _display() -> tuple[Show, float] | None:
    """Where it goes, and the seconds between two lines. Work in the background shows nothing."""
    if listener := _LISTENER.get():
        return lambda text, _: listener(text) if text else None, _TICK_SECONDS
    if threading.current_thread() is not threading.main_thread() or sys.stderr is None:
        return None
    if in_notebook():
        return NotebookBar().show, _TICK_SECONDS
    return (terminal_line.show, _TICK_SECONDS) if sys.stderr.isatty() else (_log, _LOG_SECONDS)


def _log(text: str, _share: float | None) -> None:
    if text:
        print(text, file=sys.stderr, flush=True)


class _TerminalLine:
    _width = 0

    def show(self, text: str, share: float | None = None) -> None:
        filled = round(_BAR_WIDTH * (share or 0))
        bar = f"[{'#' * filled:{_BAR_WIDTH}}] " * (share is not None)
        line = (bar + text)[: shutil.get_terminal_size().columns - 1]
        if line or self._width:
            print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)


terminal_line = _TerminalLine()
