"""The two sides of each comparison: Sluice, through render.cpp, and transformers."""

import functools
import json
import subprocess
from pathlib import Path
from typing import Any

import jinja2
from transformers.utils.chat_template_utils import _compile_jinja_template

ROOT = Path(__file__).resolve().parents[2]

Json = dict[str, Any]


class Sluice:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def ask(self, **request: Any) -> Json:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, f"the renderer ended with status {self.process.wait()}"
        return json.loads(line)


@functools.cache
def compile_outside_sandbox(source: str) -> jinja2.Template:
    sandbox = _compile_jinja_template("").environment
    plain = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, extensions=[type(item) for item in sandbox.extensions.values()]
    )
    plain.filters.update(sandbox.filters)
    plain.globals.update(sandbox.globals)
    return plain.from_string(source)


compile_in_sandbox = functools.cache(_compile_jinja_template)


def reference(source: str, variables: Json) -> str | None:
    """What transformers renders, or plain Jinja where its sandbox refuses. None for an error."""
    for compile_template in (compile_in_sandbox, compile_outside_sandbox):
        try:
            return compile_template(source).render(json.loads(json.dumps(variables)))
        except jinja2.exceptions.SecurityError:
            continue
        except Exception:
            break
    return None
