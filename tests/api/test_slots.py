"""Saving, restoring and erasing slots. Logprobs are compared by equality."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import slot_file
from tests.support.adapters import TinyAdapter, write_gguf_adapter
from tests.support.checkpoints import TinyModel, random_weights, write_gguf
from tests.support.server import run_sluice, wait_for

PROMPT = random.Random(0).choices(range(256), k=100)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "slots"


@pytest.fixture
def serve(start, tiny_gguf, folder):
    return lambda *flags, model=tiny_gguf: start("-m", model, "--slot-save-path", folder, *flags)


def act(server, action, name="a.bin", slot=0, key=""):
    return server.post(f"/slots/{slot}?action={action}", {"filename": name}, {"X-Api-Key": key})


def ask(server, prompt=PROMPT, key="", **fields):
    """How many tokens were cached, and the answer."""
    body = {"prompt": prompt, "n_predict": 8, "n_probs": 5, "seed": 1, "ignore_eos": True} | fields
    reply = server.post("/completion", body, {"X-Api-Key": key}).json
    return reply["timings"]["cache_n"], reply["completion_probabilities"]


def refusal(reply):
    assert reply.status == 400, reply.text
    return reply.json["error"]["message"]


def test_a_conversation_goes_on_after_a_restart_as_if_unbroken(serve, folder):
    before = serve()
    _, first = ask(before, id_slot=3)
    saved = act(before, "save", slot=3).json
    size = (folder / "a.bin").stat().st_size
    assert saved.pop("timings")["save_ms"] > 0
    assert saved == {"id_slot": 3, "filename": "a.bin", "n_saved": 107, "n_written": size}
    assert [(file.name, file.stat().st_mode & 0o777) for file in folder.iterdir()] == [("a.bin", 0o600)]
    next_turn = [*PROMPT, *(token["id"] for token in first), 1, 2, 3]
    unbroken = ask(before, next_turn)

    after = serve("-t", 2, "-ub", 7)
    restored = act(after, "restore", slot=1).json
    assert restored.pop("timings")["restore_ms"] > 0
    assert restored == {"id_slot": 1, "filename": "a.bin", "n_restored": 107, "n_read": size}
    assert not any("id_task" in slot for slot in after.get("/slots").json)  # nothing was computed
    assert ask(after, next_turn) == unbroken and unbroken[0] == 107
    act(after, "save", "b.bin", slot=33)  # which is slot 1
    assert (folder / "b.bin").read_bytes() == (folder / "a.bin").read_bytes()


@pytest.mark.parametrize(
    "flags", [("--quantize", "q8_0"), ("--kernels", "reference"), ("-ctk", "q8_0"), ("-ctv", "q4_0")]
)
def test_other_numerics_recompute_the_tokens_and_change_no_answer(serve, flags):
    before = serve()
    _, old = ask(before)
    act(before, "save")
    _, cold = ask(serve(*flags))
    if cold == old and "reference" in flags:
        pytest.skip("this CPU has only the reference kernels")
    after = serve(*flags)
    assert act(after, "restore").json["n_restored"] == 107
    assert ask(after) == (99, cold) and cold != old


def test_a_version_1_file_opens(serve, tiny_gguf, folder, tmp_path):
    adapter = write_gguf_adapter(tmp_path / "lora.gguf", TinyAdapter())
    server = serve("--lora-scaled", f"{adapter}:0.5")
    adapters = [(slot_file.adapter_fingerprint(adapter, TinyAdapter()), 0.5)]
    header = slot_file.header(slot_file.weights_fingerprint(tiny_gguf), PROMPT, adapters)
    slot_file.write_frames(folder / "a.bin", [header, b"a page in some other layout"])
    assert act(server, "restore").json["n_restored"] == 100
    assert ask(server) == (99, ask(server, cache_prompt=False)[1])


def test_one_changed_weight_is_refused_but_a_renamed_model_is_not(serve, tiny_gguf, tmp_path):
    server = serve()
    ask(server)
    act(server, "save")
    model = TinyModel(context=512)
    weights = random_weights(model)
    weights["model.layers.1.mlp.up_proj.weight"][50, 9] += 1
    other = serve(model=write_gguf(tmp_path / "other.gguf", model, weights=weights))
    assert "other weights" in refusal(act(other, "restore"))
    assert act(serve(model=shutil.copy(tiny_gguf, tmp_path / "copy.gguf")), "restore").status == 200
    assert "context of 64" in refusal(act(serve("-c", 64), "restore"))


def test_a_slot_keeps_its_adapters_whatever_their_numbers(serve, tmp_path):
    first, second = (write_gguf_adapter(tmp_path / f"{seed}.gguf", TinyAdapter(seed=seed)) for seed in (1, 2))
    before = serve("--lora-scaled", f"{first}:0.5,{second}:2")
    ask(before)
    act(before, "save")
    for adapters in (f"{first}:0.5,{second}:2", f"{second}:2,{first}:0.5"):
        after = serve("--lora-scaled", adapters)
        assert act(after, "restore").status == 200
        assert ask(after) == (99, ask(serve("--lora-scaled", adapters))[1])
        assert ask(after, lora=[])[0] == 0
    assert "adapter that is not loaded" in refusal(act(serve("--lora", first), "restore"))


def test_erasing_forgets_a_slot_but_not_what_another_shares(serve):
    server = serve()
    ask(server, id_slot=0)
    ask(server, PROMPT[:64] + [1] * 20, id_slot=1)
    assert act(server, "erase").json == {"id_slot": 0, "n_erased": 107}
    assert server.request("POST", "/slots/0?action=erase").json["n_erased"] == 0
    assert act(server, "save").json["n_saved"] == act(server, "restore").json["n_restored"] == 0
    assert ask(server)[0] == 64


def test_an_action_waits_for_its_slots_request(serve, tmp_path):
    server = serve(model=write_gguf(tmp_path / "long.gguf", TinyModel(context=131072)))
    stream = server.send("POST", "/completion", {"prompt": PROMPT, "ignore_eos": True, "id_slot": 2})
    wait_for(lambda: server.get("/slots").json[2].get("next_token", [{}])[0].get("n_decoded"))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(act, server, "save", slot=2)
        assert act(server, "save", "b.bin", slot=1).status == 200 and not waiting.done()
        stream.close()
        assert waiting.result().json["n_saved"] >= 100


def test_each_key_has_its_own_slots_and_files(serve, folder):
    server = serve("--api-key", "ann,bob")
    ask(server, key="ann")
    assert act(server, "save", key="ann").json["n_saved"] == 107
    assert "No such file" in refusal(act(server, "restore", key="bob"))
    assert act(server, "save", key="bob").json["n_saved"] == 0
    assert act(server, "erase", key="bob").json["n_erased"] == 0
    assert ask(server, key="ann")[0] == 99
    assert [child.stat().st_mode & 0o777 for child in folder.iterdir()] == [0o700] * 2

    after = serve("--api-key", "bob,ann")
    assert [act(after, "restore", key=key).json["n_restored"] for key in ("ann", "bob")] == [107, 0]
    assert [ask(after, key=key)[0] for key in ("bob", "ann")] == [0, 99]


def test_a_file_holds_nothing_of_what_its_pages_held_before(serve, folder):
    used, fresh = serve("-c", 128), serve("-c", 128)
    ask(used)
    for name, server in (("used", used), ("fresh", fresh)):
        ask(server, [5] * 40)
        act(server, "save", name)
    assert (folder / "used").read_bytes() == (folder / "fresh").read_bytes()


def test_a_name_cannot_lead_out_of_the_folder(serve, folder, tmp_path):
    server = serve()
    act(server, "save")
    outside = (folder / "a.bin").rename(tmp_path / "outside")
    content = outside.read_bytes()
    ask(server)
    for name in ["../outside", str(outside), "a/b", "..\\outside", "..", ".", "", "a\0b", "a\nb", "x" * 256]:
        for action in ("save", "restore"):
            assert "invalid filename" in refusal(act(server, action, name))
    assert sorted(tmp_path.rglob("*")) == [outside, folder]

    (folder / "link").symlink_to(outside)
    (folder / "folder").mkdir()
    os.mkfifo(folder / "pipe")
    assert "symbolic link" in refusal(act(server, "restore", "link"))
    assert "not a regular file" in refusal(act(server, "restore", "pipe"))
    assert "folder" in refusal(act(server, "save", "folder"))
    assert act(server, "save", "link").status == act(server, "save", "語" * 85).status == 200
    assert outside.read_bytes() == content


def test_a_damaged_file_is_refused_and_harms_nothing(serve, folder):
    server = serve()
    _, expected = ask(server)
    act(server, "save")
    act(server, "erase")
    ask(server, [5] * 10)
    whole = (folder / "a.bin").read_bytes()
    generator = random.Random(1)
    places = [*range(0, 130, 3), *generator.sample(range(len(whole)), 30), len(whole) - 36, len(whole) - 1]
    flipped = [whole[:i] + bytes([whole[i] ^ 1 << generator.randrange(8)]) + whole[i + 1 :] for i in places]
    for content in [*flipped, *(whole[:i] for i in places), whole + b"\0"]:
        (folder / "b.bin").write_bytes(content)
        assert "b.bin" in refusal(act(server, "restore", "b.bin"))

    header, *pages = slot_file.read_frames(folder / "a.bin")
    bad_token = header[:-4] + (1 << 20).to_bytes(4, "little")
    for frames in (
        [header, pages[0][:-1]],
        [header, *pages, pages[0]],
        [header[:-4]],
        [header[:9]],
        [bad_token],
    ):
        slot_file.write_frames(folder / "b.bin", frames)  # with checksums that are right
        assert "b.bin" in refusal(act(server, "restore", "b.bin"))
    (folder / "b.bin").write_bytes(whole[:8] + b"\2" + whole[9:])
    assert "version 2" in refusal(act(server, "restore", "b.bin"))
    assert act(server, "erase").json["n_erased"] == 17
    assert ask(server)[1] == expected


def test_a_bad_call_is_refused(serve, tiny, tiny_gguf):
    server = serve()
    assert "action" in refusal(act(server, "load"))
    assert all("slot id" in refusal(act(server, "save", slot=slot)) for slot in ("x", "-1", "", "1/2"))
    assert "filename" in refusal(server.post("/slots/0?action=save", {}))
    assert act(tiny, "erase").status == 501 and "--slot-save-path" in act(tiny, "save").text
    assert (
        "cannot keep slots" in run_sluice("-m", tiny_gguf, "--port", 0, "--slot-save-path", tiny_gguf).stderr
    )
