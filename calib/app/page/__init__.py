"""Serves one widget as a web page through Voilà: on loopback only, and behind a token."""

import json
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from markupsafe import Markup

import calib

_HERE = Path(__file__).parent
_VARIABLE = "CALIB_PAGE"
_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8866


def widget() -> object:
    """The one that the page was started for. The kernel calls this."""
    folder, opening, method, options = json.loads(os.environ[_VARIABLE])
    os.chdir(folder)  # so that a relative path means what it did to the command
    return getattr(calib.open(**opening), method)(**options)


def serve(
    opening: Mapping[str, Any],
    method: str,
    options: Mapping[str, Any],
    *,
    port: int | None,
    browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serves `calib.open(**opening).method(**options)`, until interrupted."""
    from voila.app import Voila

    os.environ[_VARIABLE] = json.dumps([Path.cwd(), opening, method, options], default=str)
    private = opening["store"].parent
    token = os.environ.get("JUPYTER_TOKEN") or secrets.token_hex(24)
    # It holds the page's template, and a kernel that is always this Python.
    paths = [str(_HERE / "jupyter"), os.environ.get("JUPYTER_PATH", "")]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, paths))

    class Page(Voila):  # type: ignore[misc]
        def launch_browser(self) -> None:  # Voilà's own leaves the token out
            announce(address := f"http://{_LOOPBACK}:{self.port}/?token={token}")
            if browser:
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=private))
                _open(address, Path(folder) / "open.html")

    page = Page.instance(config_file_paths=[])  # one could open the page to others
    # Voilà serves the notebook's folder without a token, so that must hold nothing of the user's.
    flags = ["--template=calib", "--show_tracebacks=True", "--Voila.log_level=WARN"]
    page.initialize([str(_HERE / "page.ipynb"), *flags])
    page.ip, page.token, page.open_browser = _LOOPBACK, token, True
    page.port = _USUAL_PORT if port is None else port or _any_port()
    with ExitStack() as cleanup:
        page.start()


def _open(address: str, redirect: Path) -> None:
    """Through a file, since other users can read a browser's command line."""
    redirect.write_text(Markup('<meta http-equiv="refresh" content="0;url={}">').format(address))
    threading.Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()


def _any_port() -> int:
    """Given 0, Voilà would listen on a free port, but not say which."""
    with socket.create_server((_LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
