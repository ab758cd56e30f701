"""What the widgets have in common: the browser asks by name, and Python replies or says why not."""

import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import anywidget

from calib.collection.snapshot import Snapshots
from calib.errors import CalibError
from calib.execution.executor import progress_to
from calib.text.wording import printable
from calib.ui.gallery import Gallery

_BROWSER = Path(__file__).with_name("browser")
# Enough that a slow file being preloaded does not hold up the one on screen.
_LOADERS = ThreadPoolExecutor(4, thread_name_prefix="calib-loader")

Call = Callable[..., object]


class Widget(anywidget.AnyWidget):
    """Runs `browser/NAME.js`. Its `commands` run in order; the gallery loads in the background."""

    def __init__(self, name: str, commands: Sequence[Call], current: Snapshots) -> None:
        self._esm = _joined("js", "kit", "player", "comparison", "group", name)
        self._css = _joined("css", "kit", "comparison", name)
        super().__init__()
        self.current, self.gallery = current, Gallery(current.now())
        self._commands = {command.__name__: command for command in commands}
        self._loads = {load.__name__: load for load in self.gallery.loads}
        self.on_msg(lambda _widget, request, _buffers: self._receive(request))

    def _receive(self, request: Mapping[str, Any]) -> None:
        if request["name"] in self._loads:
            _LOADERS.submit(self._reply, self._loads, request)
        else:
            self._reply(self._commands, request)

    def _reply(self, calls: Mapping[str, Call], request: Mapping[str, Any]) -> None:
        try:
            with progress_to(self._tell_progress):
                result = calls[request["name"]](*request["args"])
            self.send({"id": request["id"], "result": result})
        except Exception as error:  # Jupyter would hide it, and leave the browser waiting
            text = str(error) if isinstance(error, CalibError) else f"That did not work: {error!r}"
            self.send({"id": request["id"], "error": printable(text)})

    def _tell_progress(self, bar: str) -> None:
        if bar.strip():
            self.send({"progress": re.sub(r"\s*\|.*\|", ",", bar.strip())})


def _joined(suffix: str, *names: str) -> str:
    """anywidget takes one script and one style sheet, so the parts share a scope."""
    return "\n".join((_BROWSER / f"{name}.{suffix}").read_text("utf-8") for name in names)
