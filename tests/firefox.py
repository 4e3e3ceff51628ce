"""Firefox, driven through WebDriver BiDi. Playwright drives only its own build of Firefox."""

import itertools
import json
import re
import subprocess
import time

from websockets.sync.client import connect

# The tests' pages are files or on 127.0.0.1, so Firefox needs no name resolved and no service of its own.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
KEYS = {"Escape": "\ue00c", "Enter": "\ue007", "Control": "\ue009", "ArrowLeft": "\ue012"}


class Firefox:
    """One tab. Use it as a context manager."""

    def __init__(self, program, profile):
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        self._log = profile / "log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        self._numbers, self._socket = itertools.count(), None
        #: Errors that the pages' scripts did not catch.
        self.errors = []

    def __enter__(self):
        try:
            address = until(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", self._log.read_text()), "Firefox's start")
            self._socket = connect(f"{address[0]}/session", proxy=None, max_size=None).__enter__()
            self.send("session.new", capabilities={})
            self.send("session.subscribe", events=["log.entryAdded"])
            self._tab = self.send("browsingContext.getTree")["contexts"][0]["context"]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        if self._socket:
            self._socket.close()
        self._process.terminate()
        self._process.wait()

    def send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(60))).get("id") != number:
            if answer.get("params", {}).get("level") == "error":
                self.errors.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        return json.loads(self._result(f"(async () => JSON.stringify(await ({expression}) ?? null))()")["value"])

    def wait_for(self, text):
        until(lambda: text in self.evaluate("document.body.innerText"), text)

    def press(self, *keys):
        """Press the keys together."""
        values = [KEYS.get(key, key) for key in keys]
        steps = [{"type": kind, "value": value} for kind in ("keyDown", "keyUp") for value in values]
        self.send("input.performActions", context=self._tab, actions=[{"type": "key", "id": "k", "actions": steps}])

    def click(self, selector, times=1):
        found = f"document.querySelector({json.dumps(selector)})"
        node = self._result(f"{found}.scrollIntoView({{block: 'center', behavior: 'instant'}}), {found}")
        origin = {"type": "element", "element": {"sharedId": node["sharedId"]}}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}] * times
        self.send("input.performActions", context=self._tab, actions=[{"type": "pointer", "id": "p", "actions": steps}])

    def _result(self, expression):
        answer = self.send("script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"]


def until(found, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)
    return result
