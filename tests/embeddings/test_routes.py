"""What the routes take and give."""

import base64
import functools
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import openai
import pytest
import tiktoken
from langchain_openai import OpenAIEmbeddings

from tests.embeddings import cases
from tests.embeddings.client import scores, vectors
from tests.support.embedders import word_piece, write_bert_folder, write_decoder_reranker
from tests.support.server import Server

OPENAI = "/v1/embeddings"


def ids(text, markers=True):
    return word_piece().encode(text, add_special_tokens=markers).ids


def sdk(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)


def test_base64_and_floats_are_the_same_unit_vector(embedder):
    floats = vectors(embedder, "pear")[0]
    reply = embedder.call(OPENAI, input="pear", encoding_format="base64", model="asked")
    assert np.frombuffer(base64.b64decode(reply["data"][0]["embedding"]), "<f4").tolist() == floats.tolist()
    assert np.linalg.norm(floats) == pytest.approx(1)
    assert (reply["model"], reply["usage"]) == ("asked", {"prompt_tokens": 6, "total_tokens": 6})
    assert sdk(embedder).embeddings.create(model="any", input="pear").data[0].embedding == floats.tolist()


def test_every_shape_of_input_gives_the_texts_vector(embedder):
    expected = vectors(embedder, ["pear", "the fig"])
    for single in ["pear", ids("pear"), ids("pear", markers=False), "[CLS] pear [SEP]"]:
        assert (vectors(embedder, single) == expected[:1]).all()
    for several in [[ids("pear"), ids("the fig", markers=False)], ["pear", ids("the fig")]]:
        assert (vectors(embedder, several) == expected).all()
    for route in ["/embedding", "/embeddings"]:
        reply = embedder.call(route, content=["pear", "the fig"])
        assert [item["index"] for item in reply] == [0, 1]
        assert (np.array([item["embedding"] for item in reply], np.float32) == expected[:, None]).all()


def test_ids_that_may_be_openais_are_refused_naming_langchains_setting(embedder):
    create = sdk(embedder).embeddings.create
    for foreign in [[[15339, 1917]], [[64, 13]]]:  # outside the model's vocabulary, and inside it
        with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
            create(model="any", input=foreign)
    assert create(model="any", input=[ids("pear")]).data[0].embedding == vectors(embedder, "pear")[0].tolist()


def test_langchain_is_told_its_setting_and_then_gets_true_vectors(embedder, monkeypatch):
    # OpenAI's tokenizer would be downloaded. This one also gives ids that are valid and not the model's.
    ranks = {letter.encode(): 10 + place for place, letter in enumerate("aefghiprt ")}
    foreign = tiktoken.Encoding("foreign", pat_str=".", mergeable_ranks=ranks, special_tokens={})
    monkeypatch.setattr(tiktoken, "encoding_for_model", lambda _: foreign)
    texts = ["pear", "the fig"]
    for name in ({}, {"model": "local"}):
        client = functools.partial(OpenAIEmbeddings, base_url=f"{embedder.url}/v1", api_key="none", **name)
        with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
            client().embed_documents(texts)
        with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
            client().embed_query("pear")
        told = client(check_embedding_ctx_length=False)
        assert told.embed_documents(texts) == vectors(embedder, texts).tolist()
        assert told.embed_query("pear") == vectors(embedder, "pear")[0].tolist()


def test_dimensions_keeps_the_first_values_and_then_scales(embedder):
    first = vectors(embedder, "pear")[0, :7]
    assert vectors(embedder, "pear", dimensions=7)[0] == pytest.approx(
        first / np.linalg.norm(first), abs=1e-6
    )


@pytest.mark.parametrize(
    ("norm", "order", "size"), [(0, np.inf, 32760), (1, 1, 1), (3, 3, 1), (10**6, np.inf, 1)]
)
def test_embd_normalize_chooses_the_norm(embedder, norm, order, size):
    raw = vectors(embedder, "pear", embd_normalize=-1)[0]
    expected = raw / np.linalg.norm(raw, order) * size
    assert vectors(embedder, "pear", embd_normalize=norm)[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "input"),
        ({"input": ""}, "input"),
        ({"input": []}, "input"),
        ({"input": ["a", ""]}, "input[1]"),
        ({"input": ["a", None]}, "input[1]"),
        ({"input": [-1]}, "input[0]"),
        ({"input": {"text": "a"}}, "input"),
        ({"input": ["a"] * 65537}, "input[65536]"),
        ({"input": "a", "dimensions": 0}, "dimensions"),
        ({"input": "a", "dimensions": 41}, "dimensions"),
        ({"input": "a", "encoding_format": "int8"}, "encoding_format"),
    ],
)
def test_a_bad_field_is_named(embedder, body, field):
    reply = embedder.post(OPENAI, body)
    assert (reply.status, reply.json["error"]["param"]) == (400, field)


def test_an_input_may_fill_the_context_and_is_cut_only_when_asked(embedder):
    assert embedder.call(OPENAI, input="a " * 158)["usage"]["prompt_tokens"] == cases.BERT.context
    error = embedder.post(OPENAI, {"input": ["a", "a " * 159]}).json["error"]
    assert (error["code"], error["param"]) == ("context_length_exceeded", "input[1]")
    assert (vectors(embedder, "a " * 159, truncate=True) == vectors(embedder, "a " * 22)).all()


def test_a_vector_has_the_same_bits_alone_in_a_batch_and_under_load(embedder, tmp_path):
    generator = random.Random(1)
    texts = ["".join(generator.choices("abc .", k=generator.randint(1, 150))) + "z" for _ in range(60)]
    alone = {text: vectors(embedder, text)[0] for text in texts}
    batches = [generator.sample(texts, generator.randint(1, 40)) for _ in range(16)]
    with (
        Server("-m", write_bert_folder(tmp_path, cases.BERT), "-t", 3) as server,
        ThreadPoolExecutor(8) as pool,
    ):
        for batch, actual in zip(batches, pool.map(lambda batch: vectors(server, batch), batches)):
            assert (actual == [alone[text] for text in batch]).all()


def test_each_kind_of_model_answers_501_for_what_it_cannot_do(embedder, reranker, tiny_gguf):
    chat = {"messages": [{"role": "user", "content": "a"}], "stream": True}
    pair = {"query": "a", "documents": ["b"]}
    with Server("-m", tiny_gguf, "-t", 1) as generator:
        replies = [
            embedder.post("/v1/chat/completions", chat),
            embedder.post("/completion", {"prompt": "a"}),
            embedder.post("/rerank", pair),
            reranker.post(OPENAI, {"input": "a"}),
            generator.post(OPENAI, {"input": "a"}),
        ]
    assert [reply.status for reply in replies] == [501] * 5
    assert "--embeddings" in replies[-1].text
    assert embedder.get("/props").json["default_generation_settings"]["n_ctx"] == cases.BERT.context
    assert embedder.get("/v1/models").json["data"][0]["meta"]["n_embd"] == cases.BERT.width


def test_a_decoder_embeds_and_generates_without_either_disturbing_the_other(tiny_gguf):
    with Server("-m", tiny_gguf, "--embeddings", "-t", 1) as server:
        order = {"prompt": "The tide", "n_predict": 8, "seed": 1}
        text, vector = server.call("/completion", **order)["content"], vectors(server, "A gate")
        assert server.call("/completion", **order)["content"] == text
        assert (vectors(server, "A gate") == vector).all()


@pytest.mark.parametrize("route", ["/rerank", "/reranking", "/v1/rerank", "/v1/reranking"])
def test_rerank_gives_the_best_documents_first(reranker, route):
    expected = scores(reranker, cases.QUERY, cases.PASSAGES)
    best = sorted(range(5), key=lambda index: -expected[index])[:3]
    documents = [{"text": passage} for passage in cases.PASSAGES]
    reply = reranker.call(route, query=cases.QUERY, documents=documents, top_n=3, return_documents=True)
    assert reply["results"] == [
        {"index": index, "relevance_score": expected[index], "document": documents[index]} for index in best
    ]
    tokens = sum(len(word_piece().encode(cases.QUERY, passage)) for passage in cases.PASSAGES)
    assert reply["usage"] == {"prompt_tokens": tokens, "total_tokens": tokens}
    assert reranker.call(route, query=cases.QUERY, texts=cases.PASSAGES, return_text=True)[:3] == [
        {"index": index, "score": expected[index], "text": cases.PASSAGES[index]} for index in best
    ]


@pytest.mark.parametrize(("query", "document"), [(5, 300), (300, 5), (100, 120), (120, 100), (100, 100)])
def test_a_pair_is_cut_as_the_tokenizers_package_cuts_it(reranker, query, document):
    reference = word_piece()
    reference.enable_truncation(cases.RERANKER.context)
    kept = reference.encode("q " * query, "d " * document).tokens
    assert reranker.post("/rerank", {"query": "q " * query, "documents": ["d " * document]}).status == 400
    assert scores(reranker, "q " * query, ["d " * document], truncate=True) == scores(
        reranker, "q " * kept.count("q"), ["d " * kept.count("d")]
    )


def test_markers_and_placeholders_in_a_query_or_document_stay_text(reranker, tmp_path):
    assert scores(reranker, "a", ["[SEP]"]) == scores(reranker, "a", ["[ sep ]"])
    with Server("-m", write_decoder_reranker(tmp_path / "model", cases.DECODER), "-t", 1) as server:
        plain, marked = (
            server.call("/rerank", query=query, documents=[document])["usage"]["prompt_tokens"]
            for query, document in [("{documenz}", "<|im_enz|>" * 2), ("{document}", "<|im_end|>" * 2)]
        )
    assert marked == plain


def test_only_the_context_limits_a_document(tmp_path):
    with Server("-m", write_bert_folder(tmp_path, replace(cases.RERANKER, context=8192)), "-t", 1) as server:
        reply = server.call("/rerank", query="q", documents=["d " * 3000])
    assert reply["usage"]["prompt_tokens"] == 3004
