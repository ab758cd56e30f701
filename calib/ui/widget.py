"""What the widgets have in common: the browser asks by name, and Python replies or says why not."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from calib.collection.snapshot import Snapshots
from calib.errors import CalibError
from calib.store.workspace import Workspace
from calib.text.commands import addressing, audience, library_to_name
from calib.text.progress import progress_to
from calib.text.wording import printable
from calib.ui.gallery import Gallery

# `npm run build` makes these from the modules in browser/.
_BUNDLE = Path(__file__).with_name("bundle")
SCRIPT = (_BUNDLE / "views.js").read_text("utf-8")
STYLE = (_BUNDLE / "views.css").read_text("utf-8")

# Enough that a slow file being preloaded does not hold up the one on screen.
_LOADERS = ThreadPoolExecutor(4, thread_name_prefix="calib-loader")

Call = Callable[..., object]
Send = Callable[[dict[str, Any]], None]


class Widget(anywidget.AnyWidget):
    """The Python side of the view in `browser/VIEW_NAME.js`, which calls its methods by name.

    Its `commands` run in order. Its `loads`, and those of its gallery, run in the background.
    """

    view_name = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        view_name: str,
        commands: Sequence[Call],
        current: Snapshots,
        *,
        loads: Sequence[Call] = (),
    ) -> None:
        self._esm = SCRIPT
        self._css = STYLE
        super().__init__(view_name=view_name)
        self.current = current
        self.gallery = Gallery(current.now())
        self.library = printable(current.database.name)
        self._commands = {command.__name__: command for command in commands}
        self._loads = {load.__name__: load for load in (*self.gallery.loads, *loads)}
        # Kept for the replies, since a loader's thread would not know who reads them.
        name = library_to_name(current.database.path, Workspace.current().stores())
        self._reader = replace(audience(), library=name)
        self.on_msg(lambda _widget, request, _buffers: self.receive(request, self.send))

    def receive(self, request: Mapping[str, Any], send: Send) -> None:
        """Run the browser's request, and reply through `send`, which any thread may call."""
        if request["name"] in self._loads:
            _LOADERS.submit(self._reply, self._loads, request, send)
        else:
            self._reply(self._commands, request, send)

    def _reply(self, calls: Mapping[str, Call], request: Mapping[str, Any], send: Send) -> None:
        with addressing(self._reader):
            reply = outcome(lambda: calls[request["name"]](*request["args"]), send)
        send({"id": request["id"]} | reply)


def outcome(call: Callable[[], object], send: Send) -> dict[str, Any]:
    """Run the call, and give its "result" or its "error". Its progress goes to `send` meanwhile."""
    try:
        with progress_to(lambda text: send({"progress": text})):
            return {"result": call()}
    except Exception as error:  # Jupyter would hide it, and leave the browser waiting
        text = str(error) if isinstance(error, CalibError) else f"That did not work: {error!r}"
        return {"error": printable(text)}
