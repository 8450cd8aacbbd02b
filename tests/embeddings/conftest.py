"""Servers that the tests of embeddings share."""

import pytest

from tests.embeddings import cases
from tests.support.embedders import write_bert_folder
from tests.support.server import Server


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    with Server("-m", write_bert_folder(tmp_path_factory.mktemp("bert"), cases.BERT), "-t", 1) as server:
        yield server


@pytest.fixture(scope="session")
def reranker(tmp_path_factory):
    with Server("-m", write_bert_folder(tmp_path_factory.mktemp("bert"), cases.RERANKER), "-t", 1) as server:
        yield server
