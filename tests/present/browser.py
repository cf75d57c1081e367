"""Headless Chromium, driven over its DevTools pipe, so that no port is opened and no driver is needed."""

import base64
import json
import os
import select
import shutil
import subprocess
import sys

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
# Chromium reads commands from descriptor 3 and answers on 4.
_LAUNCHER = "import os, sys; os.dup2(0, 3); os.dup2(1, 4); os.dup2(2, 1); os.execv(sys.argv[1], sys.argv[1:])"
_PATIENCE_S = 120
LAPTOP, PHONE = (1366, 768), (390, 844)


class Browser:
    """One tab. `errors` and `requests` gather what the open page has logged and fetched."""

    def __init__(self, profile):
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [sys.executable, "-c", _LAUNCHER, CHROMIUM, *_FLAGS, *as_root, f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(
            [*command, "about:blank"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._buffer, self._count, self._session, self._is_loaded = b"", 0, None, False
        self.errors, self.requests = [], []
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def open(self, page, address="", size=LAPTOP, theme="light"):
        """Load a page afresh."""
        self.resize(size, theme)
        for url in ("about:blank", page.as_uri() + address):
            self.errors, self.requests, self._is_loaded = [], [], False
            self.send("Page.navigate", url=url)
            while not self._is_loaded:
                self._receive()
        self.settle()

    def resize(self, size, theme="light"):
        width, height = size
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])

    def settle(self):
        """Wait until the page has drawn all that it was asked to."""
        is_done = self.run("""(async () => {
            for (let n = 0, nIdle = 0; n < 3000; n++) {
                await new Promise(requestAnimationFrame);
                nIdle = document.documentElement.ariaBusy === "false" ? nIdle + 1 : 0;
                if (nIdle === 3) return true;
            }
        })()""")
        assert is_done, self.errors

    def run(self, script):
        """The value of a JavaScript expression, awaited."""
        reply = self.send("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def do(self, script):
        self.run(script)
        self.settle()

    def click(self, selector):
        self.do(f"document.querySelector({json.dumps(selector)}).click()")

    def press(self, x, y, release_at=None):
        """Click a point with the mouse, or drag from it."""
        for kind, (at_x, at_y) in {"mousePressed": (x, y), "mouseReleased": release_at or (x, y)}.items():
            self.send("Input.dispatchMouseEvent", type=kind, x=at_x, y=at_y, button="left", clickCount=1)
        self.settle()

    def type(self, selector, text):
        self.run(f"document.querySelector({json.dumps(selector)}).focus()")
        self.send("Input.insertText", text=text)
        self.settle()

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.textContent)")

    def box(self, selector):
        return self.run(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def unfold(self):
        """Open every section, and every table in it."""
        for selector in ("section > details", ".block > details"):
            self.do(f"document.querySelectorAll('{selector}').forEach(each => each.open = true)")

    def pdf(self):
        return base64.b64decode(self.send("Page.printToPDF")["data"])

    def screenshot(self, path, **options):
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot", **options)["data"]))

    def close(self):
        self._process.stdin.close()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._process.stdout.close()

    def send(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params}
        if self._session:
            message["sessionId"] = self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._count:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._buffer:
            assert select.select([self._process.stdout], [], [], _PATIENCE_S)[0], "Chromium did not answer"
            chunk = os.read(self._process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium exited"
            self._buffer += chunk
        text, _, self._buffer = self._buffer.partition(b"\0")
        message = json.loads(text)
        method, params = message.get("method"), message.get("params", {})
        if method == "Page.loadEventFired":
            self._is_loaded = True
        elif method == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.errors.append(params)
        return message
