"""The keyboard labelling widget."""

import html
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

from calib.calibration.labelling import Sitting
from calib.calibration.labels import Label, Pair
from calib.media.walk import printable
from calib.views.sides import Side


class _Stage(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("labeller.js").read_text("utf-8")
    _css = Path(__file__).with_name("labeller.css").read_text("utf-8")
    view = traitlets.Dict().tag(sync=True)


class Labeller(ipywidgets.VBox):  # type: ignore[misc]
    """Shows a sitting's questions. `sides` gives what to show of a pair."""

    def __init__(self, sitting: Sitting, sides: Callable[[Pair], list[Side]]) -> None:
        self._sitting, self._sides = sitting, sides
        self._turn = 0
        self.stage = _Stage()
        self._bar = ipywidgets.FloatProgress(max=1, layout={"width": "160px"})
        self._status = ipywidgets.HTML()
        super().__init__([self.stage, ipywidgets.HBox([self._bar, self._status])])
        self.stage.on_msg(lambda _widget, message, _buffers: self.handle(message))
        self._show()

    def handle(self, message: Mapping[str, Any]) -> None:
        """Acts on a key press, unless it was meant for a pair that is no longer shown."""
        if message.get("turn") != self._turn:
            return
        problem = ""
        try:
            if message["action"] == "undo":
                self._sitting.undo()
            elif message["action"] == "more":
                self._sitting.keep_going()
            elif self._sitting.question is not None:
                self._sitting.answer(Label(message["action"]))
        except Exception as error:  # Jupyter would hide it and leave the widget waiting
            problem = f"That did not work: {error}"
        self._show(problem)

    def __repr__(self) -> str:
        return f"<Labeller: {self._sitting.progress.message}>"

    def _show(self, problem: str = "") -> None:
        question, progress = self._sitting.question, self._sitting.progress
        self._turn += 1
        self._bar.value = progress.labels / max(progress.labels + progress.remaining, 1)
        self._bar.bar_style = "success" if progress.settled else ""
        self._status.value = html.escape(f"Labels: {progress.labels:,}. {progress.message}")
        self.stage.view = {
            "turn": self._turn,
            "pair": "-".join(content.hex()[:12] for content in question or ()),
            "sides": self._sides(question) if question else [],
            "ending": progress.message if progress.settled else "That is this sitting's budget.",
            "canContinue": progress.can_continue,
            "problem": printable(problem),
        }
