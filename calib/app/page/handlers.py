"""The page's addresses: the page itself, its script, and the WebSocket to its widget."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tornado.ioloop import IOLoop
from tornado.web import Application, Finish, RequestHandler
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from calib.errors import BadInput
from calib.ui.widget import SCRIPT, STYLE, Widget, outcome

Work = Callable[[], None]

_HERE = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def application(
    make: Callable[[], Widget], token: str, submit: Callable[[Work], None]
) -> Application:
    """The web application. `make` gives each tab its widget, and `submit` queues their work."""
    return Application(
        [("/socket", _Socket), ("/views.js", _Script), ("/", _Page)],
        make=make,
        token=token,
        submit=submit,
        log_function=lambda _handler: None,  # an address holds the token
    )


class _Guarded(RequestHandler):
    """Refuses a request that lacks the token."""

    def prepare(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)
        given = self.request.query_arguments.get("token", [b""])[0]
        if not secrets.compare_digest(given, self.settings["token"].encode()):
            self.set_status(403)
            raise Finish((_HERE / "refused.html").read_bytes())


class _Page(_Guarded):
    def get(self) -> None:
        self.write((_HERE / "page.html").read_bytes())


class _Script(_Guarded):
    def get(self) -> None:
        self.set_header("Content-Type", "text/javascript; charset=utf-8")
        self.write(SCRIPT)


class _Socket(_Guarded, WebSocketHandler):
    """One tab's line to its widget. Tornado refuses one that another site's page opens."""

    _widget: Widget | None = None
    _gone = False

    def open(self, *_args: str, **_kwargs: str) -> None:
        self._loop = IOLoop.current()
        self.settings["submit"](self._begin)

    def on_message(self, message: str | bytes) -> None:
        self.settings["submit"](partial(self._receive, message))

    def on_close(self) -> None:
        self._gone = True
        self.settings["submit"](self._end)

    def _begin(self) -> None:
        if self._gone:
            return
        made = outcome(self.settings["make"], self._send)
        if widget := made.get("result"):
            self._widget = widget
            self._send({"view": widget.view_name, "style": STYLE})
        else:
            self._send(made)

    def _receive(self, message: str | bytes) -> None:
        """Pass a message to the widget. An error that got out would end the server for all tabs."""
        if widget := self._widget:
            handled = outcome(lambda: widget.receive(_request(message), self._send), self._send)
            if "error" in handled:
                self._send(handled)

    def _end(self) -> None:
        if self._widget:
            self._widget.close()
        self._widget = None

    def _send(self, content: dict[str, Any]) -> None:
        text = json.dumps(content, default=lambda array: array.tolist())
        self._loop.add_callback(self._write, text)

    async def _write(self, text: str) -> None:
        with suppress(WebSocketClosedError):
            await self.write_message(text)


def _request(message: str | bytes) -> dict[str, Any]:
    """The request that a message holds. Any other message is refused."""
    with suppress(ValueError, RecursionError):
        match request := json.loads(message):
            case {"id": _, "name": str(), "args": list()}:
                return dict(request)
    raise BadInput(
        "The page sent a message that is not a JSON object with an id, a name and a list of args. "
        "Nothing was changed. Reload the page."
    )
