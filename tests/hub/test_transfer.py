"""Resuming, retrying, checking and showing a download."""

import fcntl
import os
import random
import re
import signal
import struct
import termios
from dataclasses import replace

import pytest

from tests.hub.client import wait_for_line
from tests.hub.mock_hub import Reply, etag, refusal


def drop_after(count):
    return lambda reply: replace(reply, cut_after=count)


def hang_after(count):
    return lambda reply: replace(reply, cut_after=count, hang=True)


def flip_a_byte(reply):
    return replace(reply, body=reply.body[:-1] + bytes([reply.body[-1] ^ 1]))


def offsets(hub):
    return [offset for _, offset in hub.transfers]


@pytest.fixture
def blob(sluice, gguf):
    return sluice.folder / "blobs" / etag("tiny.gguf", gguf)


@pytest.fixture
def partial(blob):
    blob.parent.mkdir(parents=True)
    return blob.with_suffix(".incomplete")


def test_a_download_survives_a_drop_then_an_ignored_range_then_a_flipped_byte(hub, sluice, gguf):
    cut = len(gguf) * 6 // 10
    hub.faults["tiny.gguf"] = [drop_after(cut), lambda _: Reply(body=gguf, cut_after=1000), flip_a_byte]
    sluice.serves()
    assert offsets(hub) == [0, cut, 1000, 0]
    assert sluice.cached() == hub.files


def test_drops_are_retried_for_as_long_as_each_try_gets_further(hub, sluice, gguf):
    generator = random.Random(7)
    pieces = [generator.randrange(1, len(gguf) // 8) for _ in range(8)]
    hub.faults["tiny.gguf"] = [drop_after(piece) for piece in pieces]
    sluice.serves()
    assert offsets(hub) == [sum(pieces[:count]) for count in range(9)]
    assert sluice.cached() == hub.files


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: Reply(416),
        lambda reply: replace(reply, headers={"Content-Range": "bytes 7-99/100"}),
    ],
)
def test_a_range_that_is_refused_or_misplaced_restarts_the_file(hub, sluice, gguf, partial, fault):
    partial.write_bytes(gguf[:500])
    hub.faults["tiny.gguf"] = [fault]
    sluice.serves()
    assert offsets(hub) == [500, 0]
    assert sluice.cached() == hub.files


@pytest.mark.parametrize(
    ("left", "expected"),
    [(lambda whole: whole, []), (lambda whole: b"wrong", [5, 0]), (lambda whole: whole + b"!", [0])],
    ids=["whole", "wrong", "too long"],
)
def test_a_partial_file_is_trusted_only_once_its_hash_is_right(hub, sluice, gguf, partial, left, expected):
    partial.write_bytes(left(gguf))
    sluice.serves()
    assert offsets(hub) == expected
    assert sluice.cached() == hub.files


@pytest.mark.parametrize("path", ["config.json", "model.safetensors"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(flip_a_byte, "checksum"), (lambda reply: replace(reply, body=reply.body + b"!"), "longer than")],
)
def test_a_bad_file_never_gets_its_final_name(hub, sluice, checkpoint, path, fault, cause):
    hub.files = checkpoint()
    hub.faults[path] = [fault] * 2
    message = sluice.refuses()
    assert path in message and cause in message
    assert not (sluice.folder / "blobs" / etag(path, hub.files[path])).exists()
    assert not (sluice.snapshot / path).exists()
    hub.faults.clear()
    sluice.serves()
    assert sluice.cached() == hub.files


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_download_resumes_at_the_next_start(hub, sluice, partial, stop):
    hub.faults["tiny.gguf"] = [hang_after(1000)]
    server = sluice.start(HF_HUB_DOWNLOAD_TIMEOUT="3000")
    wait_for_line(server, "downloading tiny.gguf")
    server.process.send_signal(stop)
    assert server.process.wait(30) == (0 if stop == signal.SIGINT else -stop)
    sluice.serves()
    assert offsets(hub) == [0, 1000]
    assert not partial.exists()


def test_a_silent_connection_is_given_up_and_resumed(hub, sluice):
    hub.faults["tiny.gguf"] = [hang_after(1)]
    sluice.serves(HF_HUB_DOWNLOAD_TIMEOUT="1")
    assert offsets(hub) == [0, 1]


def test_a_busy_hub_is_tried_again(hub, sluice):
    for subject, status in {"revision": 503, "tree": 429, "tiny.gguf": 500}.items():
        hub.faults[subject] = [lambda _, status=status: refusal(status)]
    sluice.serves()
    assert not any(hub.faults.values())


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"RateLimit": '"api";r=0;t=200', "Retry-After": "7"}, 200),
        ({"RateLimit": '"api";r=10;t=200', "Retry-After": "70"}, 70),
        ({"Retry-After": "86400"}, 300),
    ],
)
def test_a_rate_limit_is_waited_out_and_the_wait_can_be_interrupted(hub, sluice, headers, seconds):
    hub.intercept = lambda _: Reply(429, headers=headers)
    server = sluice.start()
    wait_for_line(server, f"trying again in {seconds} s")
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(30) == 0
    assert len(hub.requests) == 1


def test_a_file_too_large_for_the_disk_is_refused_before_it_comes(hub, sluice):
    hub.listed["tiny.gguf"] = {"size": 10**18}
    assert "not enough disk space for tiny.gguf" in sluice.refuses()
    assert hub.downloaded == []


def test_a_failed_write_is_reported_and_what_came_is_kept(hub, sluice, gguf, partial):
    # Python ignores the signal for too large a file, so in its child the write fails, as on a full disk.
    result = sluice.run_under(["prlimit", "--fsize=4096"], restore_signals=False, capture_output=True)
    assert result.returncode == 1
    assert f"cannot write {partial}: File too large" in result.stderr.decode()
    assert partial.read_bytes() == gguf[:4096]


def test_a_cache_that_cannot_be_made_is_named(sluice):
    (sluice.home / "file").touch()
    assert f"{sluice.home}/file" in sluice.refuses(HF_HOME="~/file")


def test_a_log_gets_one_line_for_a_quick_file(sluice):
    log = sluice.serves().log
    assert log.count("downloading tiny.gguf") == 1
    assert "\r" not in log


def test_a_terminal_gets_a_bar_with_speed_and_time_left(hub, sluice):
    hub.files = {"tiny.gguf": bytes(2_000_000)}  # no model, so that the run ends
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 72, 0, 0))
    sluice.run_under([], stderr=terminal)
    frames = re.findall(r"\r(tiny\.gguf[^\r\x1b]*)", os.read(screen, 4096).decode())
    os.close(screen)
    os.close(terminal)
    assert re.fullmatch(r"tiny\.gguf +\[=+\] 100% of 2\.0 MB, [\d.]+ [kMG]B/s, 0:00 left", frames[-1])
    assert max(map(len, frames)) < 72
