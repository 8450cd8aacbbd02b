"""Servers for the clients' tests. Each serves a model named "m"."""

import contextlib
import functools

import pytest

from tests.api.conftest import conforms, start  # noqa: F401
from tests.clients.scripts import AFTER_RESULTS, TEMPLATE
from tests.support.checkpoints import TinyModel, chain, write_gguf, write_scripted
from tests.support.server import Server


@pytest.fixture(scope="session")
def saying(tmp_path_factory):
    """Gives a server that answers a user with the given pieces, and a tool's result with AFTER_RESULTS."""
    with contextlib.ExitStack() as servers:

        @functools.cache
        def server(*pieces):
            script = chain("\n", *pieces) | chain(" ", AFTER_RESULTS)
            script.setdefault("</think>", pieces[0])
            path = tmp_path_factory.mktemp("scripted") / "m.gguf"
            write_scripted(path, script, chat_template=TEMPLATE)
            return servers.enter_context(Server("-m", path, "-t", 1, "--alias", "m", "--temp", 0))

        yield server


@pytest.fixture(scope="session")
def noise_gguf(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("noise") / "m.gguf", TinyModel(chat_template=TEMPLATE))


@pytest.fixture(scope="session")
def noise(noise_gguf):
    """A server with random weights and a context of 2,048, whose reply depends on all of the prompt."""
    with Server("-m", noise_gguf, "-t", 1, "--alias", "m", "--temp", 0, "-np", 2) as server:
        yield server


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param
