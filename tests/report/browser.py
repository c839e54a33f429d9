"""Headless Chromium, driven over a pipe. It can resolve no host."""

import json
import shutil
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from itertools import count

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP, PHONE = (1280, 800), (390, 844)
_PATIENCE = 200  # Pauses.
_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


@contextmanager
def browser(folder):
    """A tab whose profile and downloads lie in this folder."""
    # Chromium listens on descriptor 3 and answers on 4.
    wired = ["sh", "-c", 'exec timeout 300 "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM]
    command = [*wired, *_FLAGS, f"--user-data-dir={folder / 'profile'}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        tab = Tab(process, folder / "downloads")
        try:
            yield tab
        finally:
            tab.send("Browser.close")


class Tab:
    def __init__(self, process, downloads):
        self.process, self.downloads = process, downloads
        self.numbers, self.session, self.heard, self.unread = count(1), {}, [], b""
        saving = {"behavior": "allow", "downloadPath": str(downloads), "eventsEnabled": True}
        self.call("Browser.setDownloadBehavior", **saving)
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Network", "Page", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def open(self, page, size=DESKTOP, scripts=True):
        self.heard.clear()
        screen = {"width": size[0], "height": size[1], "deviceScaleFactor": 1}
        self.call("Emulation.setDeviceMetricsOverride", mobile=size == PHONE, **screen)
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.call("Emulation.setEmulatedMedia", media="")
        self.call("Page.navigate", url=page.as_uri())
        self.until(lambda message: message.get("method") == "Page.loadEventFired")
        self.value("scrollTo(0, 0)")

    def events(self, method):
        return [message["params"] for message in self.heard if message.get("method") == method]

    def value(self, expression):
        """The value of JavaScript, in which `$(selector)` is the first such element."""
        options = {"returnByValue": True, "awaitPromise": True, "includeCommandLineAPI": True}
        answer = self.call("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def box(self, selector):
        return self.value(f"$({selector!r}).getBoundingClientRect().toJSON()")

    def point(self, selector, x=0.5, y=0.5):
        """Move the mouse to fractions of an element's width and height."""
        self.value(f"$({selector!r}).scrollIntoView({{block: 'center'}})")
        box = self.box(selector)
        place = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector):
        place = self.point(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys):
        for key in keys:
            for kind in ("rawKeyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def download(self, selector):
        """The file that a click saves."""
        self.heard.clear()
        self.click(selector)
        for _ in range(_PATIENCE):
            self.pause()
            if any(own["state"] == "completed" for own in self.events("Browser.downloadProgress")):
                (begun,) = self.events("Browser.downloadWillBegin")
                return self.downloads / begun["suggestedFilename"]
        raise AssertionError(f"a click on {selector} saved nothing")

    def text(self, selector, *wanted):
        """An element's text, once it holds all that is wanted or patience is at an end."""
        for _ in range(_PATIENCE):
            text = self.value(f"$({selector!r}).innerText")
            if all(part in text for part in wanted):
                break
            self.pause()
        return text

    def pause(self):
        self.value("new Promise(done => setTimeout(done, 50))")

    def screenshot(self):
        return b64decode(self.call("Page.captureScreenshot")["data"])

    def printed(self):
        return b64decode(self.call("Page.printToPDF")["data"])

    def send(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return message["id"]

    def call(self, method, **params):
        number = self.send(method, **params)
        return self.until(lambda message: message.get("id") == number)["result"]

    def until(self, wanted):
        while True:
            while b"\0" not in self.unread:
                more = self.process.stdout.read1()
                assert more, "Chromium has stopped"
                self.unread += more
            message, _, self.unread = self.unread.partition(b"\0")
            self.heard.append(json.loads(message))
            if wanted(self.heard[-1]):
                return self.heard[-1]
