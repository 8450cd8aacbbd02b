"""Second starts, updates, and sharing the cache with huggingface_hub."""

import json
import threading

import huggingface_hub
import pytest
from huggingface_hub.utils import WeakFileLock

from tests.hub.client import wait_for_line
from tests.hub.mock_hub import REPOSITORY, Reply, etag


def python_download(hub, sluice, **options):
    return huggingface_hub.snapshot_download(
        REPOSITORY, endpoint=hub.url, cache_dir=sluice.cache, token=False, **options
    )


def silence(request):
    return Reply(body=b"{}", cut_after=0, hang=True)


def test_a_second_start_makes_no_request(hub, sluice):
    first = sluice.serves().path
    hub.forget_requests()
    hub.intercept = silence
    assert sluice.serves().path == first
    assert hub.requests == []
    hub.stop()
    assert sluice.serves().path == first


def test_the_manifest_has_a_version_the_commit_and_the_etags(hub, sluice, gguf):
    sluice.serves()
    assert json.loads((sluice.folder / "sluice/default.json").read_text()) == {
        "version": 1,
        "commit": hub.commit,
        "entry": "tiny.gguf",
        "files": [{"path": "tiny.gguf", "size": len(gguf), "etag": etag("tiny.gguf", gguf)}],
    }


@pytest.mark.parametrize("text", ["", "[1]", '{"version": 1, "commit": 5}', '{"version": 2}'])
def test_an_unreadable_manifest_is_rebuilt_without_a_download(hub, sluice, text):
    sluice.serves()
    manifest = sluice.folder / "sluice/default.json"
    good = manifest.read_text()
    manifest.write_text(text)
    sluice.serves()
    assert manifest.read_text() == good
    assert hub.downloaded == ["tiny.gguf"]


def test_a_damaged_or_deleted_file_is_fetched_again(hub, sluice, checkpoint):
    hub.files = checkpoint()
    sluice.serves()
    (sluice.snapshot / "model.safetensors").write_bytes(b"cut short")
    (sluice.snapshot / "config.json").resolve().unlink()
    (sluice.snapshot / "tokenizer.json").unlink()  # only the link
    hub.forget_requests()
    sluice.serves()
    assert hub.downloaded == ["config.json", "model.safetensors"]
    assert sluice.cached() == hub.files


def test_a_model_changes_only_on_request_and_then_only_changed_files_come(hub, sluice, checkpoint):
    hub.files = checkpoint()
    old = sluice.serves().path
    hub.files["config.json"] += b"\n"
    hub.forget_requests()
    assert sluice.serves().path == old
    assert sluice.serves("--hf-update").path == sluice.snapshot != old
    assert hub.downloaded == ["config.json"]
    assert sluice.serves("--offline").path == sluice.snapshot


def test_fetching_one_quant_leaves_another_at_its_own_commit(hub, sluice, gguf):
    hub.files = {"m-Q8_0.gguf": gguf}
    old = sluice.serves(model=f"{REPOSITORY}:Q8_0").path
    hub.files = {"m-Q8_0.gguf": b"newer", "m-F16.gguf": gguf}
    sluice.serves(model=f"{REPOSITORY}:F16")
    hub.stop()
    assert sluice.serves(model=f"{REPOSITORY}:q8_0").path == old


def test_an_update_that_cannot_reach_the_hub_serves_the_cached_copy(hub, sluice):
    first = sluice.serves().path
    hub.stop()
    served = sluice.serves("--hf-update")
    assert served.path == first
    assert "using the cached copy" in served.log


@pytest.mark.parametrize(("flags", "variables"), [(["--offline"], {}), ([], {"HF_HUB_OFFLINE": "Yes"})])
def test_offline_makes_no_request(hub, sluice, flags, variables):
    assert "not in the cache" in sluice.refuses(*flags, **variables)
    assert hub.requests == []
    python_download(hub, sluice)
    hub.forget_requests()
    assert sluice.serves(*flags, "--hf-update", **variables).path == sluice.snapshot / "tiny.gguf"
    assert "cached copy" in sluice.refuses(*flags, model=f"{REPOSITORY}:Q2_K", **variables)
    assert hub.requests == []


def test_what_python_fetched_is_reused(hub, sluice, checkpoint):
    hub.files = checkpoint(shards=2) | {"generation_config.json": b"{}"}
    python_download(hub, sluice, ignore_patterns="generation_config.json")
    hub.forget_requests()
    sluice.serves()
    assert hub.downloaded == ["generation_config.json"]


def test_what_python_fetched_is_served_while_the_hub_hangs(hub, sluice):
    python_download(hub, sluice)
    hub.intercept = silence
    assert sluice.serves(HF_HUB_DOWNLOAD_TIMEOUT="3000").path == sluice.snapshot / "tiny.gguf"


def test_python_reuses_what_we_fetched(hub, sluice, checkpoint):
    hub.files = checkpoint(shards=2)
    sluice.serves()
    report = huggingface_hub.scan_cache_dir(sluice.cache)
    (repository,) = report.repos
    assert report.warnings == []
    assert repository.size_on_disk == sum(map(len, hub.files.values()))
    assert python_download(hub, sluice, local_files_only=True) == str(sluice.snapshot)
    hub.forget_requests()
    python_download(hub, sluice)
    assert hub.downloaded == []


def test_a_moved_cache_still_works(hub, sluice, tmp_path):
    sluice.serves()
    hub.stop()
    moved = sluice.cache.rename(tmp_path / "moved")
    assert sluice.serves(HF_HUB_CACHE=str(moved)).path.resolve().is_relative_to(moved)


def test_a_file_that_python_is_fetching_is_waited_for(hub, sluice, gguf):
    tag = etag("tiny.gguf", gguf)
    lock = sluice.cache / ".locks" / sluice.folder.name / f"{tag}.lock"
    lock.parent.mkdir(parents=True)
    with WeakFileLock(lock):
        server = sluice.start()
        wait_for_line(server, "waiting for another process")
        (sluice.folder / "blobs").mkdir(parents=True)
        (sluice.folder / "blobs" / tag).write_bytes(gguf)
    wait_for_line(server, "listening on")
    assert hub.downloaded == []


def test_servers_that_start_together_fetch_each_file_once(hub, sluice, checkpoint):
    hub.files = checkpoint(shards=3)
    together = threading.Barrier(3, timeout=30)

    def hold_until_all_are_here(reply):
        together.wait()
        return reply

    hub.faults["tree"] = [hold_until_all_are_here] * 3
    for server in [sluice.start() for _ in range(3)]:
        wait_for_line(server, "listening on")
    assert hub.downloaded == sorted(hub.files)


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"XDG_CACHE_HOME": "~/x"}, "x/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/x", "HF_HOME": "~/h", "HF_HUB_CACHE": ""}, "h/hub"),
        ({"HF_HOME": "~/h", "HUGGINGFACE_HUB_CACHE": "~/old"}, "old"),
        ({"HUGGINGFACE_HUB_CACHE": "~/old", "HF_HUB_CACHE": "~/new"}, "new"),
        ({"HF_HUB_CACHE": "~/new", "LLAMA_CACHE": "~/llama"}, "llama"),
    ],
)
def test_the_environment_places_the_cache(sluice, variables, folder):
    assert sluice.serves(**variables).path.parents[3] == sluice.home / folder
