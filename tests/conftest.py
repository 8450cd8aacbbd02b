"""Fixtures for every folder of tests."""

import pytest

from tests.support.checkpoints import TinyModel, write_gguf


@pytest.fixture(scope="session")
def tiny_gguf(tmp_path_factory):
    """A model with random weights, a context of 512 tokens and a token for every byte."""
    return write_gguf(tmp_path_factory.mktemp("tiny") / "tiny.gguf", TinyModel(context=512))
