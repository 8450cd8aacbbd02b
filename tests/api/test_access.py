"""Keys, origins and host names. Every server here listens on loopback."""

import openai
import pytest

from tests.support.server import run_sluice

ASK = {"prompt": "the same prompt", "n_predict": 1}
FOREIGN = {"Origin": "https://other.example"}
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_with_no_flags_it_listens_on_loopback_only(start, tiny_gguf):
    server = start("-m", tiny_gguf)
    with open("/proc/net/tcp") as table:
        rows = [line.split() for line in table]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_with_a_key_every_route_but_health_needs_it(start, tiny_gguf, sdk):
    server = start("-m", tiny_gguf, "--api-key", "first,second")
    posts = "/completion /v1/completions /v1/chat/completions /tokenize /detokenize /apply-template /infill"
    for headers in ({}, bearer("firs"), bearer("first,second"), bearer(""), {"X-Api-Key": "wrong"}):
        gets = "/props /slots /models /v1/models /v1/models/x /metrics /nothing /health/../props"
        assert {server.get(path, headers).status for path in gets.split()} == {401}
        assert {server.post(path, ASK, headers).status for path in posts.split()} == {401}
    assert server.get("/health").status == server.get("/v1/health").status == 200
    for headers in (bearer("first"), {"authorization": "bearer second"}, {"X-Api-Key": "second"}):
        assert server.post("/completion", ASK, headers).status == 200
    with pytest.raises(openai.AuthenticationError) as refusal:
        sdk(server, "wrong").models.list()
    assert refusal.value.code == "invalid_api_key"
    assert "first" not in server.log


def test_keys_do_not_share_a_prompt_cache(start, tiny_gguf):
    server = start("-m", tiny_gguf, env={"LLAMA_API_KEY": "a,b"})
    cached = [server.post("/completion", ASK, bearer(key)).json["timings"]["cache_n"] for key in "aba"]
    assert cached[:2] == [0, 0] and cached[2] > 0


def test_a_key_file_works_as_an_editor_saved_it(start, tiny_gguf, tmp_path):
    keys = tmp_path / "keys.txt"
    keys.write_bytes(b"\xef\xbb\xbfone\r\n\r\n#comment\r\n  two \t")
    server = start("-m", tiny_gguf, "--api-key-file", keys)
    assert [server.get("/props", bearer(key)).status for key in ("one", "two", "#comment")] == [200, 200, 401]


def test_an_empty_list_of_keys_is_an_error(tiny_gguf, tmp_path):
    (tmp_path / "keys").write_text("# none yet\n")
    for flags, env in [(("--api-key-file", tmp_path / "keys"), {}), ((), {"LLAMA_API_KEY": ""})]:
        result = run_sluice("-m", tiny_gguf, "--port", 0, *flags, env=env)
        assert result.returncode == 1 and "holds no key" in result.stderr


def test_a_foreign_page_gets_no_answer_and_causes_no_work(start, tiny_gguf):
    server = start("-m", tiny_gguf)
    for reply in (
        server.request("OPTIONS", "/completion", headers=FOREIGN | PREFLIGHT),
        server.post("/completion", ASK, FOREIGN | {"Content-Type": "text/plain"}),
    ):
        assert reply.status == 403 and "--cors-origins" in reply.json["error"]["message"]
        assert not [name for name in reply.headers if name.lower().startswith("access-control")]
    assert not any("id_task" in slot for slot in server.get("/slots").json)
    assert server.post("/completion", ASK, {"Origin": server.url}).status == 200


def test_a_listed_origin_passes_its_preflight_and_can_read_errors(start, tiny_gguf):
    server = start("-m", tiny_gguf, "--cors-origins", FOREIGN["Origin"], "--api-key", "k")
    preflight = server.request("OPTIONS", "/completion", headers=FOREIGN | PREFLIGHT)
    assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (200, "authorization")
    stream = server.post("/completion", ASK | {"stream": True}, FOREIGN | bearer("k"))
    denied = server.post("/completion", ASK, FOREIGN)
    assert (stream.status, denied.status) == (200, 401)
    for reply in (preflight, stream, denied):
        assert reply.headers["Access-Control-Allow-Origin"] == FOREIGN["Origin"]


def test_a_foreign_host_name_is_refused_unless_listed_or_there_is_a_key(tiny, start, tiny_gguf):
    def status(server, host):
        return server.get("/props", {"Host": host} | bearer("k")).status

    assert (status(tiny, "rebound.example"), status(tiny, f"localhost:{tiny.port}")) == (403, 200)
    listed = start("-m", tiny_gguf, "--allowed-hosts", "llm.example")
    assert [status(listed, host) for host in ("LLM.example:80", "localhost", "rebound.example")] == [
        200,
        200,
        403,
    ]
    assert status(start("-m", tiny_gguf, "--api-key", "k"), "anything.example") == 200


def test_slots_show_a_request_only_to_its_own_key(start, tiny_gguf):
    server = start("-m", tiny_gguf, "--api-key", "first,second")
    first, second = ({"X-Api-Key": key} for key in ("first", "second"))
    server.post("/completion", {"prompt": "a", "n_predict": 1, "seed": 77}, first)
    assert server.get("/slots", first).json[0]["params"]["seed"] == 77
    assert set(server.get("/slots", second).json[0]) == {"id", "n_ctx", "speculative", "is_processing"}
