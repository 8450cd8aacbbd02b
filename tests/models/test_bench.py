"""`sluice bench` saves its runs and compares them. No test here depends on how fast it runs."""

import json

import pytest

from tests.support.checkpoints import TinyModel, write_gguf
from tests.support.server import run_sluice


def save_run(path, *cases, **fields):
    cases = [dict(zip(["kind", "depth", "rows", "seconds"], case)) for case in cases]
    run = {"format": "sluice-bench", "version": 1, "model": path.stem, "backend": "CPU", "cases": cases}
    path.write_text(json.dumps(run | fields))
    return path


def test_a_run_is_saved_with_the_bytes_that_it_read_and_compared_with_an_earlier_one(tmp_path):
    shape = TinyModel("qwen3", layers=3, head_size=32, window=16, first_windowed_layer=2)
    model = write_gguf(tmp_path / "m.gguf", shape)
    path = save_run(tmp_path / "run.json", ("decode", 64, 2, 0.5))
    cases = ["--depths", 64, "--prompt-tokens", 8, "--rows", 2]
    result = run_sluice(
        "bench", "-m", model, "--kernels", "reference", *cases, "--json", path, "--compare", path
    )
    assert result.returncode == 0, result.stderr

    run = json.loads(path.read_text())
    assert (run["format"], run["version"], run["model"]) == ("sluice-bench", 1, str(model))
    prompt, decode = run["cases"]
    assert (prompt["kind"], prompt["depth"], prompt["rows"]) == ("prompt", 64, 8)
    assert decode["tokens_per_second"] == pytest.approx(2 / decode["seconds"])
    # Keys and values of 2 heads of 32 halves in each layer, and in a page, one more head of padding.
    assert 3 * 2 * 128 <= run["cache_bytes_per_token"] <= (3 * 2 + 1) * 128
    cache_read = decode["bytes_per_second"] * decode["seconds"] - run["weight_bytes"]
    assert cache_read == pytest.approx(2 * (64 + 64 + 16) / 3 * run["cache_bytes_per_token"])
    kind, _, _, before, after, _ = result.stdout.splitlines()[-1].split()
    assert (kind, before, after) == ("decode", "4.0", f"{decode['tokens_per_second']:.1f}")


def test_two_saved_runs_are_compared_on_the_cases_that_both_have(tmp_path):
    before = save_run(tmp_path / "a.json", ("prompt", 0, 8, 2), ("decode", 0, 8, 0.5), ("decode", 9, 1, 1))
    after = save_run(tmp_path / "b.json", ("decode", 0, 8, 0.2), ("decode", 0, 1, 1), ("prompt", 0, 8, 4))
    lines = run_sluice("bench", "--compare", f"{before},{after}").stdout.splitlines()
    assert [line.split() for line in lines[4:]] == [
        ["decode", "0", "8", "16.0", "40.0", "2.50"],
        ["prompt", "0", "8", "4.0", "2.0", "0.50"],
    ]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2}, "b.json: the file is of version 2"),
        ({"format": None}, "b.json: not a file that"),
        ({"cases": 3}, "b.json: not a file that"),
        ({"cases": [7]}, "b.json: kind is missing"),
        ({"cases": [{"kind": "decode", "depth": 0, "rows": 1, "seconds": 0}]}, "must be positive"),
        ({"cases": []}, "no case in common"),
    ],
)
def test_a_file_that_cannot_be_compared_is_refused_with_the_cause(tmp_path, fields, cause):
    before, after = (
        save_run(tmp_path / "a.json", ("decode", 0, 1, 1)),
        save_run(tmp_path / "b.json", **fields),
    )
    result = run_sluice("bench", "--compare", before, "--compare", after)
    assert result.returncode == 1 and cause in result.stderr
