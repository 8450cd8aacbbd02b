"""The token, certificates, the hub's refusals, and a hub that cannot be believed."""

import ssl
import subprocess
from dataclasses import replace

import pytest

from tests.hub.mock_hub import REPOSITORY, MockHub, Reply, as_json, refusal


def tokens(hub, host):
    return {request.headers.get("authorization") for request in hub.requests if request.host == host}


def test_the_token_does_not_follow_a_redirect_to_another_host(hub, sluice):
    sluice.serves(HF_TOKEN="hf_secret")
    assert tokens(hub, "hub") == {"Bearer hf_secret"}
    assert tokens(hub, "cdn") == {None}


def test_the_token_does_not_follow_a_link_to_another_host(hub, sluice):
    hub.faults["tree"] = [lambda reply: replace(reply, headers={"Link": f'<{hub.cdn_url}/more>; rel="next"'})]
    hub.intercept = lambda request: as_json([]) if request.path == "/more" else None
    sluice.serves(HF_TOKEN="hf_secret")
    assert [request.host for request in hub.requests if request.path == "/more"] == ["cdn"]
    assert tokens(hub, "cdn") == {None}


def test_a_renamed_repository_is_followed_with_the_token(hub, sluice):
    def rename(request):
        moved = Reply(307, headers={"Location": request.path.replace("old/name", REPOSITORY)})
        return moved if "old/name" in request.path else None

    hub.intercept = rename
    sluice.serves(model="old/name", HF_TOKEN="hf_secret")
    assert tokens(hub, "hub") == {"Bearer hf_secret"}


@pytest.mark.parametrize(
    ("flags", "variables", "token"),
    [
        ([], {}, "saved"),
        ([], {"HF_TOKEN_PATH": "~/other"}, "other"),
        ([], {"HF_TOKEN_PATH": "~/other", "HF_TOKEN": "variable\n"}, "variable"),
        (["--hf-token", "flag"], {"HF_TOKEN": "variable"}, "flag"),
    ],
)
def test_where_the_token_comes_from(hub, sluice, flags, variables, token):
    sluice.cache.parent.mkdir(parents=True)
    (sluice.cache.parent / "token").write_bytes(b"\xef\xbb\xbfsaved\r\n\r\n")
    (sluice.home / "other").write_text("other")
    sluice.serves(*flags, **variables)
    assert tokens(hub, "hub") == {f"Bearer {token}"}


def test_a_token_cannot_add_a_header(hub, sluice):
    message = sluice.refuses(HF_TOKEN="secret\r\nX-Extra: 1")
    assert "line break" in message and "secret" not in message
    assert hub.requests == []


@pytest.mark.parametrize(
    ("reply", "token", "cause"),
    [
        (refusal(401), "", "was not found: check the name or, if it is private, set HF_TOKEN"),
        (refusal(404, "RepoNotFound"), "t", "was not found: check the name or, if it is private, use a"),
        (refusal(401, message="Invalid credentials in Authorization header"), "t", "rejected the token"),
        (refusal(403, message="Disabled\n\x1b[2J"), "", "HTTP 403: Disabled  [2J"),
        (refusal(404, "RevisionNotFound"), "", "cannot get the main branch"),
        (Reply(body=b"<html>Log in to the hotel's network</html>"), "", "malformed"),
        (Reply(body=b"[" * 100_000 + b"]" * 100_000), "", "malformed"),
        (Reply(body=b" " * (33 << 20)), "", "longer than 32 MiB"),
        (Reply(302, headers={"Location": "/again"}), "", "more than 10 times"),
    ],
)
def test_a_refusal_is_one_line_that_names_the_cause(hub, sluice, reply, token, cause):
    hub.intercept = lambda _: reply
    assert cause in sluice.refuses(HF_TOKEN=token)


@pytest.mark.parametrize("listed", [{}, {"oid": "*" * 64}])
def test_a_gated_model_says_how_to_get_access(hub, sluice, listed):
    hub.listed["tiny.gguf"] = listed
    hub.intercept = lambda request: refusal(401, "GatedRepo") if "/resolve/" in request.path else None
    assert "is gated: ask for access" in sluice.refuses()


def test_an_unreachable_hub_is_named(hub, sluice):
    hub.stop()
    assert f"the connection to {hub.url} failed" in sluice.refuses()


def test_an_endless_listing_is_refused(hub, sluice):
    page = Reply(body=b"[]", headers={"Link": '</more>; rel="next"'})
    hub.intercept = lambda request: None if "/revision/" in request.path else page
    assert "longer than 200 pages" in sluice.refuses()


def test_a_redirect_cannot_read_a_local_file(hub, sluice, gguf, tmp_path):
    (tmp_path / "local.gguf").write_bytes(gguf)
    hub.faults["tiny.gguf"] = [lambda _: Reply(302, headers={"Location": (tmp_path / "local.gguf").as_uri()})]
    assert "not an http:// or https:// address" in sluice.refuses()


def files_under(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


@pytest.mark.parametrize(
    "name", ["../../../../x.gguf", "a/../../x.gguf", "{home}/x.gguf", "a\0.gguf", "a\n.gguf"]
)
def test_an_unsafe_file_name_writes_nothing(hub, sluice, gguf, name):
    hub.files = {name.format(home=sluice.home): gguf}
    assert "unsafe file name" in sluice.refuses()
    assert files_under(sluice.home) == []


def test_an_unsafe_hash_writes_nothing(hub, sluice):
    hub.listed["tiny.gguf"] = {"oid": "../../../".ljust(64, "a")}
    assert "no valid checksum" in sluice.refuses()
    assert files_under(sluice.home) == []


def test_an_unsafe_commit_writes_nothing(hub, sluice):
    hub.faults["revision"] = [lambda _: as_json({"sha": "../../../".ljust(40, "a")})]
    assert "as the commit" in sluice.refuses()
    assert files_under(sluice.home) == []


def test_an_index_cannot_name_a_shard_outside_the_snapshot(hub, sluice, checkpoint):
    hub.files = checkpoint(shards=2) | {"../../../x.safetensors": b"x"}
    hub.files["model.safetensors.index.json"] = b'{"weight_map": {"a": "../../../x.safetensors"}}'
    assert "unsafe file name" in sluice.refuses()
    assert list(sluice.home.rglob("x.safetensors")) == []


@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_certificate_is_trusted_only_if_named(hub, sluice, tmp_path, request, variable):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    mirror = MockHub(tls)
    request.addfinalizer(mirror.stop)
    mirror.files = hub.files

    assert "cannot trust" in sluice.refuses(MODEL_ENDPOINT=mirror.url)
    sluice.serves(MODEL_ENDPOINT=mirror.url + "/", **{variable: str(certificate)})
    assert mirror.downloaded == ["tiny.gguf"]
    assert hub.requests == []
