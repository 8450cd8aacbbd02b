"""Runs `sluice -hf` against a mock hub, in a home folder of its own. Keyword arguments are variables."""

import os
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.hub.mock_hub import REPOSITORY, MockHub
from tests.support.server import BINARY, PATIENCE, Server, run_sluice, wait_for

# Whatever of the developer's could point a test at the real hub or cache. To Sluice, empty is unset.
CLEARED = ("HF_", "HUGGINGFACE_", "XDG_", "MODEL_ENDPOINT", "CURL_CA", "REQUESTS_CA", "SSL_CERT")


@dataclass(frozen=True)
class Served:
    path: Path
    log: str


def wait_for_line(server: Server, text: str) -> None:
    wait_for(lambda: text in server.log or server.process.poll() is not None)
    assert text in server.log


class Client(ExitStack):
    def __init__(self, hub: MockHub, home: Path) -> None:
        super().__init__()
        self.home = home
        self.cache = home / ".cache/huggingface/hub"
        self.folder = self.cache / "models--owner--tiny"
        self._hub = hub
        self._variables = {name: "" for name in os.environ if name.startswith(CLEARED)}
        self._variables |= {"HOME": str(home), "HF_ENDPOINT": hub.url, "no_proxy": "*"}

    @property
    def snapshot(self) -> Path:
        return self.folder / "snapshots" / self._hub.commit

    def cached(self) -> dict[str, bytes]:
        files = (path for path in self.snapshot.rglob("*") if not path.is_dir())
        return {str(path.relative_to(self.snapshot)): path.read_bytes() for path in files}

    def serves(self, *flags: str, model: str = REPOSITORY, **variables: str) -> Served:
        with Server("-hf", model, *flags, env=self._variables | variables) as server:
            return Served(Path(server.get("/props").json["model_path"]), server.log)

    def refuses(self, *flags: str, model: str = REPOSITORY, **variables: str) -> str:
        """The last line of a start that must fail."""
        result = run_sluice("--port", 0, "-hf", model, *flags, env=self._variables | variables)
        assert result.returncode == 1, result.stderr
        message = result.stderr.splitlines()[-1]
        assert message.startswith("sluice: ")
        return message

    def start(self, **variables: str) -> Server:
        return self.enter_context(Server("-hf", REPOSITORY, env=self._variables | variables, wait=False))

    def run_under(self, wrapper: list[str], **options: Any) -> "subprocess.CompletedProcess[bytes]":
        """Runs a start that must end by itself, with `options` for subprocess.run."""
        command = [*wrapper, str(BINARY), "--port", "0", "-hf", REPOSITORY]
        return subprocess.run(command, env=self._variables, timeout=PATIENCE, **options)
