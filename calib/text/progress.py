"""Shows what a long step is doing: in a terminal, a notebook, a page or a log."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from calib.text.notebook import NotebookBar, in_notebook
from calib.text.wording import clock, printable

Item = TypeVar("Item")
# Takes a text and how much is done, if that is known. An empty text takes the last one away.
Show = Callable[[str, float | None], None]

QUIET_SECONDS = 1.0
_TICK_SECONDS = 0.2
_LOG_SECONDS = 10
_BAR_WIDTH = 20
_LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
_THREAD = threading.local()

# What holds up the steps of all threads, such as the compiler.
holdups: list[str] = []


@dataclass(eq=False)
class Step:
    """One piece of work, and how far it has come.

    So many things are `done` of a `total`. Without a total, `measure` may give the share that is.
    """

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
        seconds = time.monotonic() - self.started
        share = self.share
        doing = self.doing
        if self.total:
            doing += f" {self.done:,} of {self.total:,}"
        elif share:
            doing += f" {share:.0%}"
        if share:
            times = f"{_clock(seconds * (1 - share) / share)} left"
        else:
            times = f"{_clock(seconds)} so far"
        under_way = [f"{name} {done:.0%}" for name, done in self.under_way.copy().items()]
        return printable(", ".join([doing, times, *holdups[:1], *under_way[:1]]))


class _Display(NamedTuple):
    """A place that shows progress, and the seconds between two of its lines."""

    show: Show
    interval: float


@contextmanager
def progress(
    doing: str,
    total: int | None = None,
    *,
    shown: bool = True,
    measure: Callable[[], float] | None = None,
    logged: bool = False,
) -> Iterator[Step]:
    """Show what the block is `doing`, if it takes over a second.

    Of nested steps, the innermost is shown. One that is not `shown` hides those inside it. One that
    is `logged` leaves a last line in a log, however quick it is.
    """
    step = Step(doing, total, shown=shown, measure=measure)
    steps = _steps()
    steps.append(step)
    try:
        with _displaying(steps, outermost=len(steps) == 1 and shown):
            yield step
        if logged and total and shown and _display() is _LOG:
            _log(f"{doing} {step.done:,} of {total:,}", None)
    finally:
        steps.remove(step)


def tracked(items: Iterable[Item], doing: str, count: int) -> Iterator[Item]:
    """Pass the items on, and show the share of `count` that has come."""
    with progress(doing) as step:
        step.measure = lambda: step.done / max(count, 1)
        for item in items:
            step.update()
            yield item


def current_step() -> Step:
    """This thread's innermost step. Outside any step, one that nobody is shown."""
    return next(reversed(_steps()), None) or Step("")


@contextmanager
def progress_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Send the block's progress to `listener`, and not to standard error."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def _clock(seconds: float) -> str:
    return clock(round(seconds)).removesuffix(".0")


def _steps() -> list[Step]:
    """This thread's open steps, the outermost first."""
    steps: list[Step] = vars(_THREAD).setdefault("steps", [])
    return steps


@contextmanager
def _displaying(steps: list[Step], *, outermost: bool) -> Iterator[None]:
    """Show the innermost step during the block.

    A thread does so, and the time therefore runs on while the work has nothing to tell.
    """
    display = _display() if outermost else None
    if display is None:
        yield
        return
    ended = threading.Event()

    def follow() -> None:
        pause = 2 * QUIET_SECONDS if display is _LOG else QUIET_SECONDS
        with suppress(OSError, ValueError):  # its stream was closed
            while not ended.wait(pause):
                pause = display.interval
                open_steps = steps.copy()
                if open_steps and all(step.shown for step in open_steps):
                    display.show(str(open_steps[-1]), open_steps[-1].share)
            display.show("", None)

    ticker = threading.Thread(target=copy_context().run, args=(follow,), daemon=True)
    ticker.start()
    try:
        yield
    finally:
        ended.set()
        ticker.join()


def _display() -> _Display | None:
    """Where this thread's progress goes. Work in the background shows nothing."""
    if listener := _LISTENER.get():
        return _Display(lambda text, _share: listener(text) if text else None, _TICK_SECONDS)
    if threading.current_thread() is not threading.main_thread() or sys.stderr is None:
        return None
    if in_notebook():
        return _Display(NotebookBar().show, _TICK_SECONDS)
    return _Display(terminal_line.show, _TICK_SECONDS) if sys.stderr.isatty() else _LOG


def _log(text: str, _share: float | None) -> None:
    if text:
        print(text, file=sys.stderr, flush=True)


_LOG = _Display(_log, _LOG_SECONDS)


class _TerminalLine:
    """One line of a terminal, which each text overwrites."""

    _width = 0

    def show(self, text: str, share: float | None = None) -> None:
        filled = round(_BAR_WIDTH * (share or 0))
        bar = "" if share is None else f"[{'#' * filled:{_BAR_WIDTH}}] "
        line = (bar + text)[: shutil.get_terminal_size().columns - 1]
        if line or self._width:
            print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)


terminal_line = _TerminalLine()
