"""What the widgets have in common: the browser asks by name, and Python replies or says why not."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import anywidget

from calib.collection.snapshot import Snapshots
from calib.errors import CalibError
from calib.text.commands import addressing, audience
from calib.text.progress import progress_to
from calib.text.wording import printable
from calib.ui.gallery import Gallery

_BROWSER = Path(__file__).with_name("browser")
_STYLES = (
    *("kit", "keys", "comparison", "sheet", "labeller", "explorer", "review", "guide"),
    *("controls", "picker"),
)
# Enough that a slow file being preloaded does not hold up the one on screen.
_LOADERS = ThreadPoolExecutor(4, thread_name_prefix="calib-loader")

Call = Callable[..., object]
Send = Callable[[dict[str, Any]], None]


class Widget(anywidget.AnyWidget):
    """Runs `browser/NAME.js`. Its `commands` run in order; its `loads` run in the background.

    `parts` are the other scripts of that folder that it needs. The gallery's loads come on top.
    """

    def __init__(
        self,
        name: str,
        commands: Sequence[Call],
        current: Snapshots,
        *,
        loads: Sequence[Call] = (),
        parts: Sequence[str] = (),
    ) -> None:
        names = "kit", "keys", "player", "comparison", *parts, name
        entry = f"export default {{ render: ({{ model, el }}) => {name}View(model, el) }};"
        self.script, self.style = f"{_joined(f'{own}.js' for own in names)}\n{entry}", _style()
        self._esm, self._css = self.script, self.style
        super().__init__()
        self.current, self.gallery = current, Gallery(current.now())
        self._commands = {command.__name__: command for command in commands}
        self._loads = {load.__name__: load for load in (*self.gallery.loads, *loads)}
        self.library = printable(current.database.name)
        self._reader = audience()  # of whoever made it, which a loader's thread would not know
        self.on_msg(lambda _widget, request, _buffers: self.receive(request, self.send))

    def receive(self, request: Mapping[str, Any], send: Send) -> None:
        """Replies through `send`, which any thread may call."""
        if request["name"] in self._loads:
            _LOADERS.submit(self._reply, self._loads, request, send)
        else:
            self._reply(self._commands, request, send)

    def _reply(self, calls: Mapping[str, Call], request: Mapping[str, Any], send: Send) -> None:
        with addressing(self._reader):
            reply = outcome(lambda: calls[request["name"]](*request["args"]), send)
        send({"id": request["id"]} | reply)


def outcome(call: Callable[[], object], send: Send) -> dict[str, Any]:
    """Its "result" or its "error". Its progress bars go to the browser meanwhile."""

    try:
        with progress_to(lambda text: send({"progress": text})):
            return {"result": call()}
    except Exception as error:  # Jupyter would hide it, and leave the browser waiting
        text = str(error) if isinstance(error, CalibError) else f"That did not work: {error!r}"
        return {"error": printable(text)}


def _joined(names: Iterable[str]) -> str:
    """anywidget takes one script and one style sheet, so the parts share a scope."""
    return "\n".join((_BROWSER / name).read_text("utf-8") for name in names)


def _style() -> str:
    """Every view's, since a notebook applies each widget's sheet to all, in any order."""
    return _joined(f"{name}.css" for name in _STYLES)
