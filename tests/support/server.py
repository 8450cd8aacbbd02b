"""Runs build/sluice for a test, on a free loopback port.

with Server("-m", model, "-c", 512) as server:
    assert server.post("/tokenize", {"content": "hi"}).json["tokens"]

result = run_sluice("-m", damaged_file)  # for a command that ends by itself
"""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SLUICE_BINARY", ROOT / "build" / "sluice"))
PATIENCE = 60  # seconds; only a hang takes this long
START_PATIENCE = 900  # a start may include a download

_ASSETS = tempfile.TemporaryDirectory()  # what --quantize keeps stays out of the developer's cache

Strings = Mapping[str, str]
Result = TypeVar("Result")


def _environment(extra: Strings | None) -> dict[str, str]:
    """The developer's own settings for a server must not reach the tests."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("LLAMA_", "SLUICE_"))}
    return kept | {"HF_ASSETS_CACHE": _ASSETS.name} | dict(extra or {})


def run_sluice(*arguments: object, env: Strings | None = None) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in (BINARY, *arguments)]
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        env=_environment(env),
        timeout=START_PATIENCE,
    )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for(condition: Callable[[], Result | None], seconds: float = PATIENCE) -> Result:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return result


def read_events(response: http.client.HTTPResponse) -> Iterator[Any]:
    """The data of each server-sent event as it arrives: parsed JSON, or "[DONE]"."""
    for line in response:
        if line.startswith(b"data: "):
            yield _parse_event(line.decode())


def _parse_event(line: str) -> Any:
    data = line.removeprefix("data: ").strip()
    return data if data == "[DONE]" else json.loads(data)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    @property
    def events(self) -> list[Any]:
        return [_parse_event(line) for line in self.text.split("\n") if line.startswith("data: ")]


class Server:
    """Starts at once, and unless `wait` is false, returns when the model is served."""

    def __init__(
        self,
        *arguments: object,
        env: Strings | None = None,
        port: int = 0,
        wait: bool = True,
        emulator: Sequence[str] = (),
    ) -> None:
        self.port = port
        self._folder = tempfile.TemporaryDirectory()
        self._log_path = Path(self._folder.name) / "log"
        command = [str(word) for word in (*emulator, BINARY, "--port", port, *arguments)]
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=_environment(env))
        if not wait:
            return
        try:
            self.port = wait_for(self._listening_port, START_PATIENCE)
        except BaseException:
            self.__exit__()
            raise

    def _listening_port(self) -> int | None:
        assert self.process.poll() is None, f"the server exited:\n{self.log}"
        found = re.search(r"listening on http://127\.0\.0\.1:(\d+) ", self.log)
        return int(found[1]) if found else None

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def send(
        self, method: str, path: str, body: Any = None, headers: Strings | None = None
    ) -> http.client.HTTPConnection:
        """Sends a request and leaves its connection open. A body that is not bytes is sent as JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method, path, data, {"Content-Type": "application/json", **(headers or {})})
        return connection

    def request(self, method: str, path: str, body: Any = None, headers: Strings | None = None) -> Reply:
        connection = self.send(method, path, body, headers)
        try:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path: str, headers: Strings | None = None) -> Reply:
        return self.request("GET", path, headers=headers)

    def post(self, path: str, body: Any, headers: Strings | None = None) -> Reply:
        return self.request("POST", path, body, headers)

    def call(self, path: str, **body: Any) -> Any:
        """The JSON that answers a POST which must succeed."""
        reply = self.post(path, body)
        assert reply.status == 200, reply.text
        return reply.json
