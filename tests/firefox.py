"""Run a script on pages in headless Firefox, by WebDriver BiDi. Playwright cannot drive Debian's Firefox."""

import asyncio
import json
import re
import shutil
import subprocess
from tempfile import TemporaryDirectory

from tornado.websocket import websocket_connect

FIREFOX = next(filter(None, map(shutil.which, ("firefox", "firefox-esr"))), None)


def evaluate(script, files, widths):
    """For each file, what the JavaScript function `script` returns at each width."""
    with TemporaryDirectory() as profile:
        command = [FIREFOX, "--headless", "--offline", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
                return asyncio.run(_visit(address, script, files, widths))
            finally:
                process.terminate()


async def _visit(address, script, files, widths):
    socket = await websocket_connect(f"{address}/session")

    async def ask(method, **params):
        await socket.write_message(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(await socket.read_message())
        assert answer["type"] == "success", answer
        return answer["result"]

    await ask("session.new", capabilities={})
    tab, seen = {"context": (await ask("browsingContext.create", type="tab"))["context"]}, {}
    for file in files:
        await ask("browsingContext.navigate", **tab, url=file.as_uri(), wait="complete")
        for width in widths:
            await ask("browsingContext.setViewport", **tab, viewport={"width": width, "height": 800})
            found = await ask(
                "script.evaluate", target=tab, expression=f"JSON.stringify(({script})())", awaitPromise=False
            )
            seen.setdefault(file, []).append(json.loads(found["result"]["value"]))
    socket.close()
    return seen
