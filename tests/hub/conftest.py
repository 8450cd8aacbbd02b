import pytest

from tests.hub.client import Client
from tests.hub.mock_hub import MockHub
from tests.support.checkpoints import write_folder


@pytest.fixture
def gguf(tiny_gguf):
    return tiny_gguf.read_bytes()


@pytest.fixture
def checkpoint(tmp_path_factory):
    """Makes the files of a safetensors repository."""

    def make(shards=1):
        folder = write_folder(tmp_path_factory.mktemp("checkpoint"), shards=shards)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    return make


@pytest.fixture
def hub(gguf):
    """It holds tiny.gguf until a test gives it other files."""
    hub = MockHub()
    hub.files = {"tiny.gguf": gguf}
    yield hub
    hub.stop()


@pytest.fixture
def sluice(hub, tmp_path):
    (tmp_path / "home").mkdir()
    with Client(hub, tmp_path / "home") as client:
        yield client
