"""Serves one widget as a web page through Voilà: on loopback only, and behind a token."""

import html
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from voila.app import Voila

from calib.errors import BadInput

_HERE = Path(__file__).parent
_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8866


def serve(
    *, port: int | None, browser: bool, private: Path, announce: Callable[[str], None]
) -> None:
    """Runs until interrupted. `private` is a folder of the user's, for one temporary file."""
    token = secrets.token_hex(24)
    # It holds the page's template, and a kernel that is always this Python.
    paths = [str(_HERE / "jupyter"), os.environ.get("JUPYTER_PATH", "")]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, paths))

    class Page(Voila):  # type: ignore[misc]
        def launch_browser(self) -> None:  # Voilà's own leaves the token out
            announce(address := f"http://{_LOOPBACK}:{self.port}/?token={token}")
            if browser:
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=private))
                _open(address, Path(folder) / "open.html")

    page = Page.instance()
    # Voilà serves the notebook's folder without a token, so that must hold nothing of the user's.
    flags = ["--template=calib", "--show_tracebacks=True", "--Voila.log_level=WARN"]
    page.initialize([str(_HERE / "page.ipynb"), *flags])
    # Set last, so that no configuration file of Voilà's can open the page to others.
    page.ip, page.token, page.open_browser = _LOOPBACK, token, True
    page.port = _USUAL_PORT if port is None else _free(port)
    with ExitStack() as cleanup:
        page.start()


def _open(address: str, redirect: Path) -> None:
    """Through a file, since other users can read a browser's command line."""
    redirect.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">')
    threading.Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()


def _free(port: int) -> int:
    """For 0, any free port: Voilà would listen on one, but not say which."""
    try:
        with socket.create_server((_LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise BadInput(f"Port {port} is in use or not allowed. Give another, or none.") from error
