"""Headless Chromium, driven over a pipe. It can resolve no host."""

import json
import subprocess
from itertools import count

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


def visit(program, page, profile, expression):
    """The addresses that loading a file asks for, and the value of a JavaScript expression."""
    # Chromium listens on descriptor 3 and answers on 4.
    wired = ["sh", "-c", 'exec timeout 60 "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*wired, *_FLAGS, f"--user-data-dir={profile}"], **pipes) as browser:
        tab = _Tab(browser)
        tab.call("Network.enable")
        tab.call("Page.enable")
        tab.call("Page.navigate", url=page.as_uri())
        tab.until(lambda message: message.get("method") == "Page.loadEventFired")
        value = tab.call("Runtime.evaluate", expression=expression, returnByValue=True)
        tab.send("Browser.close")
    asked = [m["params"] for m in tab.heard if m.get("method") == "Network.requestWillBeSent"]
    return [event["request"]["url"] for event in asked], value["result"]["value"]


class _Tab:
    def __init__(self, browser):
        self.browser, self.numbers, self.session = browser, count(1), {}
        self.heard, self.unread = [], b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def send(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params, **self.session}
        self.browser.stdin.write(json.dumps(message).encode() + b"\0")
        self.browser.stdin.flush()
        return message["id"]

    def call(self, method, **params):
        number = self.send(method, **params)
        return self.until(lambda message: message.get("id") == number)["result"]

    def until(self, wanted):
        while True:
            while b"\0" not in self.unread:
                more = self.browser.stdout.read1()
                assert more, "Chromium has stopped"
                self.unread += more
            message, _, self.unread = self.unread.partition(b"\0")
            self.heard.append(json.loads(message))
            if wanted(self.heard[-1]):
                return self.heard[-1]
