"""Servers and checks that the API tests share."""

import contextlib
import itertools
import json

import jsonschema
import openai
import pytest

from tests.support.chats import JSON_TEMPLATE
from tests.support.checkpoints import chain, write_scripted
from tests.support.server import ROOT, Server

SPECIFICATION = ROOT.parent / "shared" / "data" / "openai" / "openapi.json"


@pytest.fixture
def start():
    """Starts servers on one thread each, and stops them after the test."""
    with contextlib.ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(Server("-t", 1, *arguments, **options))


@pytest.fixture(scope="session")
def tiny(tiny_gguf):
    """A server whose replies are noise that depends on every token of the prompt."""
    with Server("-m", tiny_gguf, "-t", 1, "--alias", "tiny,zeta/alias") as server:
        yield server


@pytest.fixture(scope="session")
def scripted(tmp_path_factory):
    """A server whose reply depends only on the last token of the prompt. A chat gets "Hello world."."""
    script = {
        **chain("\n", "Hello", " world", "."),
        **chain("1", *(bytes([byte]) for byte in "🦀語".encode())),
        **chain("2", "ok", b"\xff", "done"),
        **chain("3", "go ", "EN", "D", "!x"),
        **chain("4", "<|im_start|>", "shown"),
    }
    path = write_scripted(tmp_path_factory.mktemp("scripted") / "scripted.gguf", script)
    with Server("-m", path, "-t", 1) as server:
        yield server


@pytest.fixture(scope="session")
def sdk():
    """Gives OpenAI's own client for a server."""
    return lambda server, key="none": openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0)


@pytest.fixture(scope="session")
def conforms():
    """Checks a value against a named schema of OpenAI's specification."""
    if not SPECIFICATION.exists():
        pytest.skip(f"OpenAI's specification is not at {SPECIFICATION}")
    components = json.loads(SPECIFICATION.read_text())["components"]
    return lambda value, name: jsonschema.Draft202012Validator(
        {"$ref": f"#/components/schemas/{name}", "components": components}
    ).validate(value)


@pytest.fixture
def saying(start, tmp_path):
    """Starts a server whose chats get these pieces. With thinking off, they go on from "</think>"."""
    paths = (tmp_path / f"saying{number}.gguf" for number in itertools.count())

    def server(*pieces, template=JSON_TEMPLATE, flags=(), also=None):
        script = chain("\n", *pieces) | (also or {})
        return start("-m", write_scripted(next(paths), script, chat_template=template, context=8192), *flags)

    return server


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param
