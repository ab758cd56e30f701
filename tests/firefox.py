"""Drives the system's Firefox over WebDriver BiDi. Playwright drives only its own build."""

import asyncio
import json
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tornado.websocket import websocket_connect

from tests.browsing import PATIENCE_MS, awaited

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
ENTER, RIGHT = "\ue006", "\ue014"


class Tab:
    def __init__(self, runner, address):
        async def connect():
            return await websocket_connect(f"{address}/session")

        self._run = runner.run
        self._socket = runner.run(connect())
        self.call("session.new", capabilities={})
        self._context = self.call("browsingContext.getTree")["contexts"][0]["context"]

    def call(self, method, **params):
        async def exchange():
            await self._socket.write_message(
                json.dumps({"id": 1, "method": method, "params": params})
            )
            return json.loads(await self._socket.read_message())

        reply = self._run(exchange())
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        size = {"width": 1300, "height": 1000}
        self.call("browsingContext.setViewport", context=self._context, viewport=size)
        self.call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        text = f"JSON.stringify(({expression}) ?? null)"
        target = {"context": self._context}
        result = self.call("script.evaluate", expression=text, target=target, awaitPromise=False)
        return json.loads(result["result"]["value"])

    def wait_for(self, expression):
        for _ in range(PATIENCE_MS // 50):
            if self.evaluate(f"Boolean({expression})"):
                return
            time.sleep(0.05)
        raise TimeoutError(expression)

    def press(self, keys):
        actions = [{"type": half, "value": key} for key in keys for half in ("keyDown", "keyUp")]
        source = {"type": "key", "id": "keys", "actions": actions}
        self.call("input.performActions", context=self._context, actions=[source])


@contextmanager
def firefox_tab():
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        (log := Path(profile, "log")).open("w") as output,
        asyncio.Runner() as runner,
    ):
        options = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        browser = subprocess.Popen([FIREFOX, *options], stdout=output, stderr=output)
        try:
            find = re.compile(r"listening on (ws://\S+)").findall
            yield Tab(runner, awaited(browser, Path(profile), lambda: find(log.read_text())[0]))
        finally:
            browser.terminate()
            browser.wait(60)
