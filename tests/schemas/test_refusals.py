"""What a strict schema is refused for, and how the same schemas fare in other replies and as a tool's."""

import json
import re

import pytest

from tests.schemas.matcher import RefusedError, spell

INTEGER, STRING = {"type": "integer"}, {"type": "string"}

# The keyword to name, a schema with it, and a value that satisfies the rest.
UNENFORCEABLE = [
    ("pattern", STRING | {"pattern": r"(a)\1"}, "x"),
    ("pattern", STRING | {"pattern": r"(?<=a)b"}, "x"),
    ("pattern", STRING | {"pattern": r"\bword"}, "x"),
    ("pattern", STRING | {"pattern": "(" * 5000}, "x"),
    ("format", STRING | {"format": "regex"}, "x"),
    ("multipleOf", INTEGER | {"multipleOf": 997}, 1),
    ("multipleOf", INTEGER | {"multipleOf": 0}, 1),
    ("uniqueItems", {"type": "array", "items": STRING, "uniqueItems": True}, ["x", "x"]),
    ("maxContains", {"contains": STRING, "maxContains": 1}, ["x", "x"]),
    ("minProperties", {"type": "object", "minProperties": 2}, {"x": 1, "y": 1}),
    ("unevaluatedProperties", {"allOf": [{"type": "object"}], "unevaluatedProperties": False}, {"x": 1}),
    ("$ref", {"$ref": "other.json"}, "x"),
    ("$ref", {"anyOf": [STRING, {"$ref": "#/properties/p"}]}, "x"),
    ("$dynamicRef", {"$dynamicRef": "#node"}, "x"),
]
MALFORMED = {
    "p/maxLength: expected a count": STRING | {"maxLength": "3"},
    "p/type: 'str' is not a type": {"type": "str"},
    "p/items: expected a schema": {"items": "string"},
    "p: its '$ref' points to nothing": {"$ref": "#/$defs/missing"},
}


def around(schema):
    return {"type": "object", "properties": {"p": schema, "n": INTEGER}, "required": ["p"]}


def definitions(count, link):
    """A chain of definitions, in which `link` makes each from a reference to the next."""
    chain = {str(index): link({"$ref": f"#/$defs/{index + 1}"}) for index in range(count)}
    return around({"$ref": "#/$defs/0"}) | {"$defs": chain | {str(count): {"type": "object"}}}


BLOW_UPS = {
    "nested more than 64": {"not": {"const": json.loads("[" * 70 + "]" * 70)}},
    "larger than 1 MiB": {"description": "x" * 2**20},
    "nest more than 500": definitions(600, lambda inner: inner),
    "references nest": definitions(600, lambda inner: {"items": inner}),
    "too complex": definitions(60, lambda inner: {"anyOf": [inner, inner]}),
    "more than 1024 shapes": {"dependentRequired": {f"a{index}": [f"b{index}"] for index in range(40)}},
    "'pattern'": around({"pattern": "^(?=[ab]*a[ab]{30}$)(?![ab]*a[ab]{30}c?$)"}),
    "'patternProperties'": {"patternProperties": dict.fromkeys("abcdefghijklmnopqrstuvwxyz", INTEGER)},
}


@pytest.mark.parametrize(("keyword", "schema", "value"), UNENFORCEABLE)
def test_only_a_strict_reply_refuses_a_keyword_that_cannot_be_enforced(matcher, keyword, schema, value):
    with pytest.raises(RefusedError, match=re.escape(f"'{keyword}' at #/properties/p")):
        matcher.values(around(schema), [])
    calls = [{"p": value, "n": 1}, {"p": value, "n": "1"}, {"n": 1}]
    for use in ("reply", "arguments"):
        assert matcher.values(around(schema), calls, use=use) == [spell(calls[0])]


def test_a_skipped_keyword_leaves_the_rest_of_a_reply_as_the_standard_says(matcher):
    schema = around({"items": STRING | {"nullable": True}, "uniqueItems": True, "maxItems": 2})
    valid = [{"p": ["x", "x"]}, {"p": [], "more": 1}]
    invalid = [{"p": ["x", "y", "z"]}, {"p": [None]}]
    assert matcher.values(schema, valid + invalid, use="reply") == list(map(spell, valid))


def test_names_that_a_skipped_pattern_may_match_are_not_additional(matcher):
    schema = {"patternProperties": {r"(a)\1": {}}, "additionalProperties": False, "required": ["aa"]}
    with pytest.raises(RefusedError, match="patternProperties"):
        matcher.values(schema, [])
    assert matcher.values(schema, [{"aa": 1}, {}], use="reply") == [spell({"aa": 1})]


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_schema_is_refused_unless_it_is_a_tools(matcher, cause):
    schema = around(MALFORMED[cause])
    with pytest.raises(RefusedError, match=re.escape(f"not valid at #/properties/{cause}")):
        matcher.values(schema, [], use="reply")
    assert matcher.values(schema, [{"p": "long"}, {}], use="arguments") == ['{"p": "long"}']


@pytest.mark.parametrize("cause", BLOW_UPS)
def test_a_schema_past_a_limit_is_refused_unless_it_is_a_tools(matcher, cause):
    with pytest.raises(RefusedError, match=cause):
        matcher.values(BLOW_UPS[cause], [])
    assert matcher.values(BLOW_UPS[cause], [{"p": {}}, 1], use="arguments") == ['{"p": {}}']


@pytest.mark.parametrize(
    "schema",
    [False, {"enum": []}, around(INTEGER | {"minimum": 0.1, "maximum": 0.9}), around({"$ref": "#"})],
)
def test_an_unsatisfiable_schema_is_refused_unless_it_is_a_tools(matcher, schema):
    with pytest.raises(RefusedError, match=r"no value|no text"):
        matcher.values(schema, [], use="reply")
    assert matcher.values(schema, [{"x": 1}, 1], use="arguments") == ['{"x": 1}']


def test_a_skipped_keyword_does_not_narrow_a_negation(matcher):
    unknown = [STRING | {"pattern": rf"({letter})\1"} for letter in "ab"]
    for schema in ({"oneOf": unknown}, {"not": unknown[0]}):
        assert matcher.values(around(schema), [{"p": "x"}, {}], use="arguments") == ['{"p": "x"}']
