"""The template language, against Jinja as transformers sets it up."""

import random
from pathlib import Path

import pytest

from tests.templates.renderers import reference

VARIABLES = {
    "text": "héllo wörld 😀",
    "numbers": [3, 1, 2, 5, 4],
    "user": {"name": "Zoë", "age": 7, "tags": ["a", "b"]},
    "people": [{"name": "b", "age": 30, "city": "X"}, {"name": "C", "age": 20}, {"name": "a", "age": 30}],
    "schema": {"items": 1},
    "data": {"z": [1, 2.0, 1e-7, None, True, 2**64 - 1], "a": {}, "é": [], "s": "<\"é😀\\\n\x01\x7f/'>"},
}


def cases(name):
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]


def check(renderer, source, must_fail):
    expected = reference(source, VARIABLES)
    assert (expected is None) == must_fail, "the case is marked wrongly"
    reply = renderer.ask(source=source, variables=VARIABLES)
    assert reply.get("text") == expected, reply


@pytest.mark.parametrize("case", cases("expressions.txt"))
def test_expression(renderer, case):
    check(renderer, "{{ " + case.removeprefix("! ") + " }}", case.startswith("! "))


@pytest.mark.parametrize("case", cases("statements.txt"))
def test_statement(renderer, case):
    check(renderer, case.removeprefix("! "), case.startswith("! "))


def check_all(renderer, sources):
    for source in sources:
        assert renderer.ask(source=source, variables=VARIABLES).get("text") == reference(source, VARIABLES), (
            source
        )


def test_white_space_around_any_tags(renderer):
    pick = random.Random(1).choice

    def piece():
        left, right = pick(["", "", "-", "+"]), pick(["", "", "-", "+"])
        tags = [
            f"{{%{left} set a = 1 {right}%}}",
            f"{{#{left} a {right}#}}",
            f"{{{{{left} 1 {right.strip('+')}}}}}",
        ]
        raw = f"{{%{left} raw {right.strip('+')}%}}\n {{%{right} endraw {left}%}}"
        return pick([pick(tags), pick(tags), raw, " ", "\t", "\n", "\n", "\r\n", "\r", "\u00a0", "x"])

    check_all(renderer, ("".join(piece() for _ in range(10)) for _ in range(300)))


def test_any_slice(renderer):
    pick = random.Random(2).choice
    bounds = ["", "", *range(-7, 8)]
    slices = (f"[{pick(bounds)}:{pick(bounds)}:{pick(bounds)}]" for _ in range(200))
    check_all(renderer, (f"{{{{ numbers{part}, text[7:]{part} }}}}" for part in slices))


def test_any_arithmetic(renderer):
    pick = random.Random(3).choice

    def expression(depth):
        if depth == 0:
            return pick(["0", "1", "7", "-3", "2.5", "-0.1", "1e10", "true", "user.age"])
        operator = pick(["+", "-", "*", "/", "//", "%", "<", "==", "and", "or"])
        return pick(["{} {} {}", "({} {} {})"]).format(expression(depth - 1), operator, expression(depth - 1))

    check_all(renderer, ("{{ " + expression(pick([1, 2, 3])) + " }}" for _ in range(300)))


def test_case_of_every_european_letter(renderer):
    variables = {"letters": [chr(code) for code in [*range(0x20, 0x180), *range(0x370, 0x530)]]}
    source = "{% for c in letters %}{{ [c.upper(), c.lower(), c.casefold()] }}\n{% endfor %}"
    ours = renderer.ask(source=source, variables=variables)["text"]
    assert ours.split("\n") == reference(source, variables).split("\n")
