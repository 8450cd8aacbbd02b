"""A split GGUF model with a part that is missing or not its own is refused, and the part is named."""

import shutil

import pytest

from tests.support.checkpoints import TinyModel, write_gguf
from tests.support.server import run_sluice


def write_parts(folder, model=None, tensors_per_file=8):
    folder.mkdir()
    write_gguf(folder / "m.gguf", model, tensors_per_file=tensors_per_file)
    return sorted(folder.iterdir())


def refusal(path):
    result = run_sluice("--port", 0, "-m", path)
    assert result.returncode == 1
    return result.stderr


@pytest.fixture
def parts(tmp_path):
    return write_parts(tmp_path / "model")


def test_a_missing_or_cut_part_is_named(parts):
    parts[2].write_bytes(parts[2].read_bytes()[:-100])
    assert "m-00003-of-00003.gguf: tensor" in refusal(parts[0])
    parts[1].unlink()
    assert "m-00002-of-00003.gguf is missing" in refusal(parts[0])


def test_a_part_under_another_number_is_named(parts):
    shutil.copy(parts[2], parts[1])
    assert "m-00002-of-00003.gguf: the file is really part 3 of 3" in refusal(parts[0])


@pytest.mark.parametrize(
    ("other", "fault"),
    [
        ({"tensors_per_file": 6}, "m-00003-of-00003.gguf: the file is really part 3 of 4"),
        ({"model": TinyModel(tied=True)}, "m-00003-of-00003.gguf: the file is part of another model"),
        ({"tensors_per_file": 7}, "m-00003-of-00003.gguf: tensor"),
        ({"tensors_per_file": 9}, "the parts hold 19 tensors of 21"),
    ],
)
def test_a_part_of_another_split_is_refused(parts, tmp_path, other, fault):
    shutil.copy(write_parts(tmp_path / "other", **other)[2], parts[2])
    assert fault in refusal(parts[0])
