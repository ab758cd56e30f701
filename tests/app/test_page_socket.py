"""The page's server answers whatever comes over its socket, and goes on."""

import asyncio
import json

import pytest
from tornado.websocket import websocket_connect

from tests.browsing import address_of, running

MALFORMED = [
    '{"id": 1, "args": []}',
    '{"name": "state", "args": []}',
    '{"id": 1, "name": "state"}',
    '{"id": 1, "name": ["state"], "args": []}',
    '{"id": 1, "name": "state", "args": 7}',
    '{"id": 1, "args": [], "view": []}',
    '{"id": 1, "name": "no such call", "args": []}',
    "[]",
    "null",
    '"state"',
    "",
    "not JSON",
    "[" * 100_000,
    b"\xff\xfe\x00",
]


async def next_reply(socket):
    while True:
        text = await asyncio.wait_for(socket.read_message(), 60)
        assert text is not None, "the socket was closed"
        reply = json.loads(text)
        if "progress" not in reply:
            return reply


async def replies_to(address, messages):
    socket = await websocket_connect(address.replace("http", "ws", 1).replace("/?", "/socket?"))
    assert "view" in await next_reply(socket)
    replies = []
    for message in messages:
        await socket.write_message(message, binary=isinstance(message, bytes))
        replies.append(await next_reply(socket))
    socket.close()
    await socket.read_message()
    return replies


@pytest.mark.parametrize("arguments", [["label"], ["start", "../media"]])
def test_no_message_ends_the_server(media, arguments, cli):
    cli("scan", media)
    sound = json.dumps({"id": 2, "name": "state", "args": []})
    with running([*arguments, "--no-browser"]) as (server, scratch):
        *refusals, last = asyncio.run(replies_to(address_of(server, scratch), [*MALFORMED, sound]))
        assert server.poll() is None
        assert "Traceback" not in (scratch / "log").read_text()
    assert all("error" in reply for reply in refusals)
    assert last["id"] == 2 and "result" in last
