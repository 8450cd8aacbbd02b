"""Starting, failing to start and stopping."""

import contextlib
import re
import socket

import pytest

from tests.support.checkpoints import write_folder, write_gguf
from tests.support.server import PATIENCE, ROOT, free_port, run_sluice


def fault(*arguments):
    """The one line with which a start fails."""
    result = run_sluice("--port", 0, *arguments)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    return line


def test_the_flag_reference_is_current():
    assert run_sluice("--help-markdown").stdout == (ROOT / "docs" / "flags.md").read_text()


def test_help_and_version_need_no_model():
    assert re.fullmatch(r"sluice \d+\.\d+\.\d+\n", run_sluice("--version").stdout)
    serve, bench = run_sluice("--help").stdout, run_sluice("bench", "-h").stdout
    assert "LLAMA_ARG_PORT" in serve and "--depths" not in serve
    assert "--depths" in bench and "LLAMA_ARG_PORT" not in bench


def test_a_start_that_fails_says_why_in_one_line(tiny_gguf, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(tiny_gguf.read_bytes()[:-1000])
    assert "no model given" in fault()
    assert "absent .gguf" in fault("-m", tmp_path / "absent\n.gguf")
    assert "cut.gguf" in fault("-m", tmp_path / "cut.gguf")
    assert "mmx" in fault("-m", tiny_gguf, "--kernels", "mmx")
    assert "chat template" in fault("-m", tiny_gguf, "--chat-template", "{% if %}")


def test_a_port_in_use_is_found_before_the_model_is_read(tiny):
    line = fault("-m", "absent.gguf", "--port", tiny.port)
    assert f"127.0.0.1:{tiny.port}" in line and "in use" in line


def test_a_llama_server_configuration_works(start, tiny_gguf):
    env = {"LLAMA_ARG_MODEL": str(tiny_gguf), "LLAMA_ARG_CTX_SIZE": "256", "LLAMA_ARG_N_PARALLEL": "9"}
    server = start("-ngl", 99, "-fa", "--jinja", "-ctk", "f16", "--parallel", 3, env=env)
    props = server.get("/props").json
    assert (props["default_generation_settings"]["n_ctx"], props["total_slots"]) == (256, 3)
    assert server.log.count("ignoring") == 3 and "ignoring -ngl" in server.log


def test_quantize_applies_only_to_full_precision(start, tmp_path):
    folder = start("-m", write_folder(tmp_path / "folder", dtype="BF16"), "--quantize", "q8_0")
    assert folder.get("/props").json["model_ftype"] == "Q8_0" and "from BF16 to Q8_0" in folder.log
    file = start("-m", write_gguf(tmp_path / "m.gguf", dtype="Q4_0"), "--quantize", "q8_0")
    assert file.get("/props").json["model_ftype"] == "Q4_0" and "already Q4_0" in file.log


@pytest.fixture
def downloading(start, tmp_path):
    """A server whose hub has taken the connection and says nothing."""
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.settimeout(PATIENCE)
        endpoint = f"http://127.0.0.1:{hub.getsockname()[1]}"
        env = {
            "MODEL_ENDPOINT": endpoint,
            "LLAMA_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "*",
        }
        server = start("-hf", "owner/repo", "-hft", "none", env=env, port=free_port(), wait=False)
        with contextlib.closing(hub.accept()[0]):
            yield server


def test_every_route_says_503_while_the_model_loads(downloading):
    health = downloading.get("/health")
    assert (health.status, health.json["error"]["message"]) == (503, "Loading model")
    assert downloading.post("/v1/chat/completions", {}).status == 503


def test_a_signal_stops_a_download(downloading):
    downloading.process.terminate()
    assert downloading.process.wait(timeout=20) == 0
