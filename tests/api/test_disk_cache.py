"""The prompt cache on disk. Logprobs are compared by equality."""

import contextlib
import hashlib
import os
import random
import shutil
import struct

import pytest

from tests.support.adapters import TinyAdapter, write_gguf_adapter
from tests.support.checkpoints import TinyModel, random_weights, write_gguf
from tests.support.server import read_events, run_sluice, wait_for

MODEL = TinyModel(context=8192)


def tokens(count, seed=0):
    return random.Random(seed).choices(range(256), k=count)


PROMPT = tokens(100)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("disk") / "model.gguf", MODEL)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache" / "sluice-prompts"


@pytest.fixture
def serve(start, model, folder):
    return lambda *flags, model=model: start("-m", model, "--cache-dir", folder.parent, *flags)


def ask(server, prompt=PROMPT, key="", **fields):
    """How many tokens were cached, and the answer."""
    body = {"prompt": prompt, "n_predict": 8, "n_probs": 5, "seed": 1, "ignore_eos": True} | fields
    reply = server.post("/completion", body, {"X-Api-Key": key}).json
    return reply["timings"]["cache_n"], reply["completion_probabilities"]


def stop(server):
    """A server that is asked to stop first writes what it has."""
    server.process.terminate()
    assert server.process.wait() == 0


def ask_once(server, *arguments, **fields):
    result = ask(server, *arguments, **fields)
    stop(server)
    return result


def pages(folder):
    """From the first page of the latest prompt."""
    return sorted(folder.glob("*-*.page"), key=lambda file: -file.stat().st_mtime_ns)


def wait_for_pages(folder, count):
    wait_for(lambda: len(list(folder.glob("*-*.page"))) >= count)


def warnings(server):
    return [line for line in server.log.splitlines() if " warning " in line]


def test_a_long_conversation_goes_on_after_a_kill_as_if_unbroken(serve, folder):
    prompt = tokens(4000)
    before = serve()
    _, first = ask(before, prompt)
    next_turn = [*prompt, *(token["id"] for token in first), 1, 2, 3]
    _, unbroken = ask(before, next_turn)
    wait_for_pages(folder, 125)
    before.process.kill()
    before.process.wait()

    after = serve("-t", 2, "-ub", 7)
    assert ask(after, next_turn) == (4000, unbroken)
    assert ask(after, prompt) == (3999, first)
    assert not warnings(before) and not warnings(after)


def test_a_kill_in_the_middle_of_writing_harms_nothing(serve, start, model, folder):
    plain = start("-m", model)
    for seed, written in enumerate((1, 5, 11, 20)):
        prompt, server = tokens(1500, seed), serve()
        earlier = len(pages(folder))
        connection = server.send("POST", "/completion", {"prompt": prompt})
        wait_for_pages(folder, earlier + written)
        server.process.kill()
        server.process.wait()
        connection.close()
        whole = len(pages(folder)) - earlier
        (folder / ".unfinished-aB3xYz").write_bytes(b"SLUIPAGE")
        after = serve()
        assert ask_once(after, prompt) == (32 * whole, ask(plain, prompt)[1])
        assert not warnings(after) and not list(folder.glob(".unfinished-*"))


def test_files_are_private_and_as_documented(serve, folder):
    ask_once(serve())
    assert folder.stat().st_mode & 0o777 == 0o700
    assert [file.stat().st_mode & 0o777 for file in folder.iterdir()] == [0o600] * 4
    first, second, _ = pages(folder)
    assert second.name[:16] == first.name[17:33]
    hashed = bytes.fromhex(first.name[17:81]) + struct.pack("<32i", *PROMPT[32:64])
    assert second.name[17:] == hashlib.sha256(hashed).hexdigest() + ".page"

    data, checksum = second.read_bytes(), bytes(32)
    expected = b"SLUIPAGE" + struct.pack("<I", 1)
    for content in (second.name.encode(), data[138:-68], b""):
        checksum = hashlib.sha256(checksum + content).digest()
        expected += struct.pack("<I", len(content)) + content + checksum
    assert data == expected


def test_a_growing_chat_and_a_branch_write_only_their_new_pages(serve, folder):
    ask_once(serve())
    old = {file: file.stat().st_ino for file in pages(folder)}
    server = serve()
    assert ask(server, PROMPT + tokens(64, 1))[0] == 96
    assert ask_once(server, PROMPT[:64] + tokens(40, 2))[0] == 64
    assert len(pages(folder)) == 3 + 2 + 1
    assert {file: file.stat().st_ino for file in old} == old


def test_pages_of_other_weights_or_numerics_are_never_used(serve, start, model, tmp_path):
    _, answer = ask_once(serve())
    weights = random_weights(MODEL)
    weights["model.layers.0.mlp.up_proj.weight"][50, 9] += 1
    other = write_gguf(tmp_path / "other.gguf", MODEL, weights=weights)
    assert ask_once(serve(model=other)) == ask(start("-m", other))
    assert ask_once(serve("--quantize", "q8_0"))[0] == 0
    assert ask_once(serve(model=shutil.copy(model, tmp_path / "copy.gguf"))) == (96, answer)


def test_pages_of_other_kv_types_are_never_used_even_at_the_same_size(serve, tmp_path):
    wide = write_gguf(tmp_path / "wide.gguf", TinyModel(head_size=32))
    choices = [("-ctk", "q8_0", "-ctv", "q4_0"), ("-ctk", "q4_0", "-ctv", "q8_0"), ()]
    cold = [ask_once(serve(*types, model=wide)) for types in choices]
    assert [cached for cached, _ in cold] == [0, 0, 0]
    assert [ask_once(serve(*types, model=wide)) for types in choices] == [(96, answer) for _, answer in cold]


def test_pages_follow_their_key_and_adapter_whatever_their_numbers(serve, tmp_path):
    first, second = (write_gguf_adapter(tmp_path / f"{seed}.gguf", TinyAdapter(seed=seed)) for seed in (1, 2))
    before = serve("--api-key", "ann,bob", "--lora", f"{first},{second}")
    _, answer = ask_once(before, key="ann", lora=[{"id": 0, "scale": 0.5}])
    after = serve("--api-key", "bob,ann", "--lora", f"{second},{first}")
    for key, adapter, scale in [("bob", 1, 0.5), ("ann", 0, 0.5), ("ann", 1, 1), ("ann", 1, 0)]:
        assert ask(after, key=key, lora=[{"id": adapter, "scale": scale}])[0] == 0
    assert ask(after, key="ann", lora=[{"id": 1, "scale": 0.5}]) == (96, answer)


def test_damaged_pages_are_dropped_with_one_line_and_written_again(serve, folder):
    _, answer = ask_once(serve())
    _, second, third = files = pages(folder)
    whole = [file.read_bytes() for file in files]
    good = whole[1]
    flipped = [good[:i] + bytes([good[i] ^ 4]) + good[i + 1 :] for i in (0, 8, 13, 50, 5000, len(good) - 1)]
    for content in [*flipped, b"", good[:-36], good + b"\0", whole[2]]:
        second.write_bytes(content)
        third.write_bytes(content[:-1])
        server = serve()
        assert ask_once(server) == (32, answer)
        assert [second.name in line for line in warnings(server)] == [True]
        assert [file.read_bytes() for file in files] == whole


def test_the_least_recently_used_go_at_the_limit_and_foreign_files_stay(serve, folder):
    folder.mkdir(parents=True)
    names = ["notes.txt", "old.page", "G" * 16 + "_" + "0" * 64 + ".page", ".unfinished-novel", "../beside"]
    foreign = [folder / name for name in names]
    for file in foreign:
        file.write_bytes(bytes(1 << 20))
        os.utime(file, (0, 0))
    foreign.append(folder / "link")
    foreign[-1].symlink_to(foreign[0])

    ask_once(serve(), tokens(32, 9))
    room = (1 << 20) // pages(folder)[0].stat().st_size
    each = room * 2 // 5  # so that two and a half prompts fit in a MiB
    prompts = [tokens(32 * each + 1, seed) for seed in range(3)]
    server = serve("--cache-disk", 2)
    for number in (0, 1, 2, 0):
        ask(server, prompts[number])
        wait_for_pages(folder, 1 + each * (number + 1))
    stop(server)
    server = serve("--cache-disk", 1)
    assert len(pages(folder)) == room
    assert ask(server, prompts[1])[0] == 32 * (room - 2 * each)
    assert ask_once(server, prompts[0])[0] == 32 * each
    assert len(pages(folder)) == room and all(file.stat().st_size == 1 << 20 for file in foreign)


def test_a_request_that_asks_for_no_cache_neither_reads_nor_writes(serve, folder):
    server = serve()
    server.call("/completion", prompt=PROMPT, n_predict=40, n_cmpl=3, ignore_eos=True, cache_prompt=False)
    stop(server)
    assert not pages(folder)
    _, answer = ask_once(serve())
    assert ask(serve(), cache_prompt=False) == (0, answer)


def test_erasing_a_slot_removes_its_files_but_not_what_another_shares(serve, folder):
    server = serve("--slot-save-path", folder.parent)
    ask(server, PROMPT + tokens(100, 1), id_slot=0)
    ask(server, PROMPT[:64] + tokens(40, 2), id_slot=1)
    wait_for_pages(folder, 7)
    server.call("/slots/0?action=erase")
    assert len(pages(folder)) == 3
    assert ask(server, id_slot=0)[0] == 64
    for slot in (0, 1):
        server.call(f"/slots/{slot}?action=erase")
    stop(server)
    assert not pages(folder)


def test_a_second_server_reads_the_folder_and_writes_once_the_first_has_gone(serve, folder):
    first, second = serve(), serve()
    _, answer = ask(first)
    wait_for_pages(folder, 3)
    assert ask(second) == (96, answer)
    stop(first)
    ask_once(second, tokens(100, 1))
    assert len(pages(folder)) == 6
    assert ["another server" in line for line in warnings(second)] == [True]


def test_a_folder_that_cannot_be_written_is_still_read(serve, folder):
    _, answer = ask_once(serve())
    (folder / "lock").unlink()
    (folder / "lock").mkdir()  # permissions would not stop root
    server = serve()
    assert ask(server) == (96, answer)
    assert ask_once(server, tokens(100, 1))[0] == 0
    assert len(pages(folder)) == 3
    assert ["cannot be written to" in line for line in warnings(server)] == [True]


def test_the_folder_may_be_deleted_under_a_running_server(serve, folder):
    server = serve()
    ask(server)
    wait_for_pages(folder, 3)
    shutil.rmtree(folder.parent)
    _, answer = ask_once(server, tokens(100, 1))
    assert ask(serve(), tokens(100, 1)) == (96, answer)


def test_a_stop_with_the_disk_stalled_says_so_and_ends_streams_with_an_error(serve, folder, tmp_path):
    server = serve(model=write_gguf(tmp_path / "long.gguf", TinyModel(context=131072)))
    (folder / "lock").unlink()
    os.mkfifo(folder / "lock")  # the writer waits for ever to open it
    ask(server)
    body = {"prompt": tokens(100_000), "stream": True}
    with contextlib.closing(server.send("POST", "/v1/completions", body)) as streaming:
        response = streaming.getresponse()
        server.process.terminate()
        assert list(read_events(response))[-1]["error"]["type"] == "server_error"
    assert server.process.wait(timeout=20) == 0
    assert ["not all on disk" in line for line in warnings(server)] == [True]


def test_a_place_that_is_no_folder_of_ours_is_refused(model, tmp_path):
    (tmp_path / "sluice-prompts").symlink_to(model.parent)
    for place in (model, tmp_path):
        assert "cannot keep prompts in" in run_sluice("-m", model, "--port", 0, "--cache-dir", place).stderr
