"""Debian's WebKitGTK, which is Safari's engine, and Firefox, each driven by WebDriver's commands.

Playwright drives only its own builds of them, and Debian has no geckodriver. WebKit takes the
commands over HTTP, and Firefox over its Marionette socket.
"""

import http.client
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress

_PATIENCE_S = 90
_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's key for an element's id
_FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # so it can reach nothing but the address that it is given
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "fission.autostart": False,  # fewer processes
}


def wait_for(attempt, what):
    deadline_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline_s:
        with suppress(OSError, RuntimeError):  # not listening yet, or between two pages
            if result := attempt():
                return result
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting for {what}")


class Browser:
    def __init__(self, send):
        """`send(Marionette's name, WebDriver's path, parameters)` gives a command's value."""
        self._send = send

    def goto(self, url):
        self._send("Navigate", "url", {"url": url})

    def back(self):
        self._send("Back", "back", {})

    def resize(self, width, height):
        self._send("SetWindowRect", "window/rect", {"width": width, "height": height})

    def value(self, expression):
        script = f"const $ = (selector) => document.querySelector(selector); return {expression}"
        return self._send("ExecuteScript", "execute/sync", {"script": script, "args": []})

    def expect(self, expression):
        wait_for(lambda: self.value(f"Boolean({expression})"), expression)

    def click(self, selector):
        element = self._element(selector)
        self._send("ElementClick", f"element/{element}/click", {"id": element})

    def type(self, selector, text):
        element = self._element(selector)
        self._send("ElementSendKeys", f"element/{element}/value", {"id": element, "text": text})

    def _element(self, selector):
        self.value(f"$({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        return self.value(f"$({json.dumps(selector)})")[_ELEMENT]


@contextmanager
def webkit(program, home):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def post(path, parameters):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_S)) as link:
            link.request("POST", path, json.dumps(parameters))
            answer = link.getresponse()
            value = json.load(answer)["value"]
        if answer.status != 200:
            raise RuntimeError(value)
        return value

    command = [program("xvfb-run"), "-a", program("WebKitWebDriver"), f"--port={port}"]
    with _running(
        command, home, WEBKIT_DISABLE_COMPOSITING_MODE="1", GIO_USE_PROXY_RESOLVER="dummy"
    ):
        session = wait_for(lambda: post("/session", {"capabilities": {}}), "WebKit")["sessionId"]
        yield Browser(lambda _, path, parameters: post(f"/session/{session}/{path}", parameters))


@contextmanager
def firefox(program, home):
    lines = (f"user_pref({json.dumps([*pair])[1:-1]});\n" for pair in _FIREFOX_PREFERENCES.items())
    (home / "user.js").write_text("".join(lines))
    command = [program("firefox-esr"), "--headless", "--marionette", "--profile", home]
    with _running(command, home, MOZ_DISABLE_NONLOCAL_CONNECTIONS="1"):
        port = wait_for((home / "MarionetteActivePort").read_text, "Firefox")
        link = socket.create_connection(("127.0.0.1", int(port)), timeout=_PATIENCE_S)
        with link, link.makefile("rb") as answers:

            def receive():
                length = b"".join(iter(lambda: answers.read(1) or b":", b":"))
                return json.loads(answers.read(int(length)))

            def send(name, _, parameters):
                message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                link.sendall(b"%d:%s" % (len(message), message))
                *_, error, result = receive()
                if error:
                    raise RuntimeError(error)
                return result.get("value")

            receive()  # its greeting
            send("NewSession", None, {})
            yield Browser(send)


@contextmanager
def _running(command, home, **variables):
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC", **variables}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, start_new_session=True, **quiet) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGTERM)
