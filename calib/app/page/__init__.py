"""Serves one widget as a web page: on loopback only, and behind a token.

Each tab gets a widget of its own in this process, and talks to it over a WebSocket. The server has
a thread to itself, and the widgets' commands run in the main one, where Ctrl-C can stop them.
"""

import asyncio
import os
import secrets
import signal
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from urllib.parse import quote

from markupsafe import Markup
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from calib.app.page.handlers import Work, application
from calib.errors import BadInput
from calib.store.workspace import Workspace
from calib.text.commands import option
from calib.ui.widget import Widget

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8866
_PORTS_TRIED = 50


def serve(
    make: Callable[[], Widget], *, port: int | None, browser: bool, announce: Callable[[str], None]
) -> None:
    """Give each tab a widget from `make`, until interrupted. `announce` is told the address."""
    token = os.environ.get("JUPYTER_TOKEN") or secrets.token_hex(24)
    work = SimpleQueue[Work]()
    sockets = _listen(_USUAL_PORT if port is None else port)

    async def run() -> None:
        HTTPServer(application(make, token, work.put)).add_sockets(sockets)
        await asyncio.Event().wait()

    Thread(target=lambda: asyncio.run(run()), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    address = f"http://{_LOOPBACK}:{sockets[0].getsockname()[1]}/?token={quote(token)}"
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        announce(address)
        if browser:
            # A browser in a sandbox may have a temporary folder of its own.
            folder = tempfile.TemporaryDirectory(prefix=".", dir=Workspace.current().data)
            _open_browser(address, Path(cleanup.enter_context(folder), "open.html"))
        while True:
            with suppress(Empty):  # on Windows, Ctrl-C cannot end a wait
                task = work.get(timeout=0.5)
                task()


def _listen(first: int) -> list[socket.socket]:
    """Listen on the first port that is free, from this one on."""
    for port in range(first, min(first + _PORTS_TRIED, 65536)):
        with suppress(OSError):
            return bind_sockets(port, _LOOPBACK)
    raise BadInput(f"No port is free from {first} on. Choose another with {option('port')}.")


def _open_browser(address: str, redirect: Path) -> None:
    """Open the address in a browser, through a file: other users can read a command line."""
    redirect.write_text(Markup('<meta http-equiv="refresh" content="0;url={}">').format(address))
    Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()
