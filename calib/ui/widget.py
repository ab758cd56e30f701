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

# A browser that is too slow this often in a row will not get better.
_MOST_REPLACEMENTS = 5

Call = Callable[..., object]
Send = Callable[[dict[str, Any]], None]


class _Model(anywidget.AnyWidget):
    """A line between a notebook and the view in `browser/VIEW_NAME.js`."""

    view_name = traitlets.Unicode().tag(sync=True)

    def __init__(self, view_name: str) -> None:
        self._esm = SCRIPT
        self._css = STYLE
        super().__init__(view_name=view_name)


class Widget(_Model):
    """The Python side of the view in `browser/VIEW_NAME.js`, which calls its methods by name.

    Its `commands` run in order. Its `loads`, and those of its gallery, run in the background.
    """

    def __init__(
        self,
        view_name: str,
        commands: Sequence[Call],
        current: Snapshots,
        *,
        loads: Sequence[Call] = (),
    ) -> None:
        self._replacements: list[_Model] = []
        self._outputs: list[Any] = []  # the handles of the cells' outputs that show it
        super().__init__(view_name)
        self.current = current
        self.gallery = Gallery(current.now())
        self.library = printable(current.database.name)
        self._commands = {command.__name__: command for command in commands}
        self._loads = {load.__name__: load for load in (*self.gallery.loads, *loads)}
        # Kept for the replies, since a loader's thread would not know who reads them.
        name = library_to_name(current.database.path, Workspace.current().stores())
        self._reader = replace(audience(), library=name)
        self.on_msg(self._on_message)

    def receive(self, request: Mapping[str, Any], send: Send) -> None:
        """Run the browser's request, and reply through `send`, which any thread may call."""
        if request["name"] in self._loads:
            _LOADERS.submit(self._reply, self._loads, request, send)
        else:
            self._reply(self._commands, request, send)

    def close(self) -> None:
        for model in getattr(self, "_replacements", ()):  # a view may fail before it has any
            model.close()
        super().close()

    def _ipython_display_(self) -> None:
        """Show the widget in an output that `_replace_model` can rewrite."""
        from IPython.display import display

        self._outputs.append(display(self._output(), raw=True, display_id=True))

    def _output(self) -> dict[str, Any]:
        model = self._replacements[-1] if self._replacements else self
        view = {"version_major": 2, "version_minor": 1, "model_id": model.model_id}
        return {"text/plain": repr(self), "application/vnd.jupyter.widget-view+json": view}

    def _on_message(self, model: _Model, request: Mapping[str, Any], _buffers: object) -> None:
        """Take a notebook's message. browser/revival.js explains the two that are no requests."""
        if request == {"ping": True}:
            model.send({"pong": True})
        elif request == {"deaf": True}:
            self._replace_model()
        else:
            self.receive(request, model.send)

    def _replace_model(self) -> None:
        if not self._outputs or len(self._replacements) == _MOST_REPLACEMENTS:
            return
        model = _Model(self.view_name)
        model.on_msg(self._on_message)
        self._replacements.append(model)
        for output in self._outputs:
            output.update(self._output(), raw=True)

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
