import subprocess

import pytest

from tests.templates.renderers import ROOT, Sluice


@pytest.fixture(scope="session")
def renderer():
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [ROOT / "build/render_template"], stdin=pipe, stdout=pipe, encoding="utf-8"
    ) as process:
        yield Sluice(process)
