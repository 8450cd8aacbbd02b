"""Which of a repository's files are fetched."""

import pytest

from tests.hub.mock_hub import REPOSITORY
from tests.support.checkpoints import write_gguf


@pytest.mark.parametrize(
    ("names", "tag", "chosen"),
    [
        (["m-F16.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf"], "", "m-Q4_K_M.gguf"),
        (["m-F16.gguf", "m-Q4_0.gguf", "m-Q8_0.gguf"], ":latest", "m-Q8_0.gguf"),
        (["imatrix.gguf", "mmproj-Q8_0.gguf", "mtp-m-Q8_0.gguf", "x.gguf", "y.gguf"], "", "x.gguf"),
        (["m.Q4_K_M.gguf", "m.Q5_K_M.GGUF"], ":q5_k_M", "m.Q5_K_M.GGUF"),
        (["m-BF16.gguf", "m-F16.gguf"], ":F16", "m-F16.gguf"),
        (["a-Q4_0_4_4.gguf", "b-IQ4_0.gguf", "c-Q4_0.gguf"], ":Q4_0", "c-Q4_0.gguf"),
        (["config.json", "m-Q8_0.gguf", "model.safetensors"], "", "m-Q8_0.gguf"),
    ],
)
def test_the_tag_picks_one_gguf_file(hub, sluice, gguf, names, tag, chosen):
    hub.files = dict.fromkeys(names, b"another model") | {chosen: gguf}
    assert sluice.serves(model=REPOSITORY + tag).path == sluice.snapshot / chosen
    assert hub.downloaded == [chosen]


def test_an_exact_file_may_have_any_name(hub, sluice, gguf):
    name = "a folder/100% #1?é+.gguf"
    hub.files[name] = gguf
    assert sluice.serves("--hf-file", name).path == sluice.snapshot / name
    assert hub.downloaded == [name]


def test_an_unknown_tag_lists_those_there_are(hub, sluice):
    names = ["m-Q8_0.gguf", "m.Q2_K.gguf", "big/m-BF16-00001-of-00002.gguf", "big/m-BF16-00002-of-00002.gguf"]
    hub.files = dict.fromkeys([*names, "mmproj-F32.gguf"], b"")
    assert sluice.refuses(model=f"{REPOSITORY}:Q9").endswith("no quant 'q9'; it has BF16, Q2_K, Q8_0")


def test_an_unknown_file_lists_those_there_are(sluice):
    assert sluice.refuses("--hf-file", "other.gguf").endswith("no GGUF file other.gguf; it has tiny.gguf")


@pytest.fixture
def shards(hub, tmp_path):
    folder = tmp_path / "split"
    folder.mkdir()
    write_gguf(folder / "m-F32.gguf", tensors_per_file=8)
    hub.files = {f"F32/{path.name}": path.read_bytes() for path in folder.iterdir()}
    assert len(hub.files) == 3
    return sorted(hub.files)


@pytest.mark.parametrize("flags", [[], ["--hf-file", "F32/m-F32-00002-of-00003.gguf"]])
def test_shards_in_a_folder_are_served_as_one_model(hub, sluice, shards, flags):
    hub.page_size = 2
    assert sluice.serves(*flags).path == sluice.snapshot / shards[0]
    assert hub.downloaded == shards


def test_a_missing_shard_is_named_before_any_is_fetched(hub, sluice, shards):
    del hub.files[shards[1]]
    assert shards[1] in sluice.refuses()
    assert hub.downloaded == []


@pytest.mark.parametrize("count", [1, 3])
def test_a_checkpoint_brings_only_the_files_that_are_read(hub, sluice, checkpoint, count):
    needed = checkpoint(shards=count) | {"generation_config.json": b"{}", "chat_template.jinja": b"hello"}
    unused = ["README.md", "pytorch_model.bin", "consolidated.safetensors", "onnx/config.json", "vocab.json"]
    hub.files = needed | {name: name.encode() for name in unused}
    assert sluice.serves().path == sluice.snapshot
    assert hub.downloaded == sorted(needed)
    assert sluice.cached() == needed


@pytest.mark.parametrize("missing", ["config.json", "tokenizer.json", "model-00002-of-00003.safetensors"])
def test_a_checkpoint_that_lacks_a_file_is_refused_before_its_weights_come(hub, sluice, checkpoint, missing):
    hub.files = checkpoint(shards=3)
    del hub.files[missing]
    assert sluice.refuses().endswith(f"has no {missing}")
    assert not any(path.endswith(".safetensors") for path in hub.downloaded)


def test_a_tag_on_a_checkpoint_points_to_quantize(hub, sluice, checkpoint):
    hub.files = checkpoint()
    assert "--quantize" in sluice.refuses(model=f"{REPOSITORY}:Q8_0")


def test_a_repository_without_a_model_is_refused(hub, sluice):
    hub.files = {"pytorch_model.bin": b"x", "config.json": b"{}"}
    assert "neither a GGUF file nor model.safetensors" in sluice.refuses()


@pytest.mark.parametrize("name", ["tiny", "a/b/c", "../tiny", "owner/", "a--b/c", "a/b?c", "https://a/b"])
def test_a_malformed_name_is_refused_without_a_request(hub, sluice, name):
    assert "expected owner/repo" in sluice.refuses(model=name)
    assert hub.requests == []
