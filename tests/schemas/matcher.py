"""Talks to build/match_schema, which compiles schemas and matches texts against them."""

import json
import subprocess
from collections.abc import Iterable
from typing import Any

from tests.support.server import ROOT

CORPUS = ROOT.parent / "shared" / "data" / "schemas" / "schemas.jsonl"


class RefusedError(Exception):
    pass


def spell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


class Matcher:
    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [ROOT / "build/match_schema"], stdin=pipe, stdout=pipe, encoding="utf-8"
        )

    def close(self) -> None:
        self._process.communicate()

    def ask(self, **request: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        if "error" in reply:
            raise RefusedError(reply["error"])
        return reply

    def texts(self, schema: Any, texts: Iterable[str], **options: str) -> list[str]:
        """The texts that the schema's grammar matches."""
        texts = list(texts)
        matches = self.ask(schemas=[spell(schema)], texts=texts, **options)["matches"]
        return [text for text, matched in zip(texts, matches, strict=True) if matched]

    def values(self, schema: Any, values: Iterable[Any], **options: str) -> list[str]:
        """The same for values, which it spells."""
        return self.texts(schema, map(spell, values), **options)
