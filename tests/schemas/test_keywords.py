"""Each schema's grammar takes just those of its values that Python's jsonschema calls valid."""

import itertools
import json
from random import Random

import pytest

from tests.schemas.matcher import CORPUS, RefusedError, spell
from tests.schemas.random_schemas import SCALARS, is_valid, random_schema, random_value

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
ARRAYS = [list(items) for size in range(4) for items in itertools.product([1, 2, "a"], repeat=size)]
OBJECTS = [
    {name: value for name, value in zip("abc", values, strict=True) if value is not None}
    for values in itertools.product([None, 1, "x"], repeat=3)
]
TREES = [
    {"v": 1},
    {"v": "1"},
    {"v": 1, "kids": [{"v": 2, "kids": [{"v": 3}]}]},
    {"v": 1, "kids": [{"kids": []}]},
]


def tree(reference):
    properties = {"v": INTEGER, "kids": {"type": "array", "items": {"$ref": reference}}}
    return {"type": "object", "properties": properties, "required": ["v"]}


def tagged(tag, value):
    return {"type": "object", "properties": {"a": {"const": tag}, "b": value}, "required": ["a"]}


CASES = {
    "types": ({"type": ["integer", "null", "array"]}, [*SCALARS, [], {}]),
    "constants": ({"enum": [1.5, "é", None, [1, "a"], {"a": 1}]}, [*SCALARS, *ARRAYS, *OBJECTS]),
    "constants under a type": ({"type": "string", "enum": ["a", "abc", 1], "maxLength": 2}, SCALARS),
    "a null constant": ({"const": None}, SCALARS),
    "long constants": ({"enum": [3.141592653589793, 2**64 - 1]}, [3.141592653589793, 2**64 - 1, 3.14]),
    "lengths in characters": (
        {"minLength": 2, "maxLength": 3},
        ["a", "🦀", "🦀語", '"\\\n', "\x01\x02", "abcd"],
    ),
    "item counts": ({"items": INTEGER, "minItems": 1, "maxItems": 2}, ARRAYS),
    "a tuple": ({"prefixItems": [INTEGER, STRING], "items": {"const": 2}, "minItems": 1}, ARRAYS),
    "a closed tuple": ({"prefixItems": [INTEGER, True], "items": False}, ARRAYS),
    "an old tuple": (DRAFT_7 | {"items": [STRING], "additionalItems": INTEGER}, ARRAYS),
    "distinct items": ({"items": {"enum": [1, 2, "a"]}, "uniqueItems": True, "minItems": 2}, ARRAYS),
    "a contained item": ({"contains": STRING, "maxItems": 2}, ARRAYS),
    "required members": ({"properties": {"a": INTEGER, "b": STRING, "c": False}, "required": ["b"]}, OBJECTS),
    "a closed object": ({"properties": {"a": True, "c": INTEGER}, "additionalProperties": False}, OBJECTS),
    "typed other members": ({"properties": {"a": STRING}, "additionalProperties": INTEGER}, OBJECTS),
    "unevaluated members": ({"properties": {"a": STRING}, "unevaluatedProperties": False}, OBJECTS),
    "overlapping name patterns": (
        {"patternProperties": {"[ab]": {"type": ["string", "null"]}, "b": {"maxLength": 0}}},
        [*OBJECTS, {"b": ""}, {"xbx": None}],
    ),
    "a name pattern beside a name": (
        {"properties": {"a": True}, "patternProperties": {"^[ab]$": INTEGER}, "additionalProperties": False},
        OBJECTS,
    ),
    "names": ({"properties": {"a": True}, "propertyNames": {"enum": ["b", "c"]}}, OBJECTS),
    "member counts": ({"required": ["a"], "minProperties": 2, "maxProperties": 2}, OBJECTS),
    "dependencies": (DRAFT_7 | {"dependencies": {"a": ["b"], "b": {"required": ["c"]}}}, OBJECTS),
    "old exclusive bounds": (DRAFT_4 | {"minimum": 0, "exclusiveMinimum": True, "maximum": 2}, SCALARS),
    "recursion to the root": (tree("#"), TREES),
    "an escaped pointer": ({"$ref": "#/$defs/a~1b%20c", "$defs": {"a/b c": tree("#/$defs/a~1b%20c")}}, TREES),
    "an anchor": ({"$ref": "#node", "$defs": {"n": {"$anchor": "node", **tree("#node")}}}, TREES),
    "an inner id": ({"$ref": "urn:x:node", "$defs": {"n": {"$id": "urn:x:node", **tree("#")}}}, TREES),
    "keywords beside a reference": ({"$ref": "#/$defs/n", "minimum": 2, "$defs": {"n": INTEGER}}, SCALARS),
    "an unused definition": ({"type": "string", "$defs": {"n": {"pattern": r"(a)\1"}}}, SCALARS),
    "two recursive schemas at once": (
        {
            "allOf": [{"$ref": "#/$defs/tree"}, {"$ref": "#/$defs/low"}],
            "$defs": {
                "tree": tree("#/$defs/tree"),
                "low": {"properties": {"v": {"maximum": 2}, "kids": {"items": {"$ref": "#/$defs/low"}}}},
            },
        },
        [*TREES, {"v": 1, "kids": [{"v": 2, "kids": [{"v": 0}]}]}],
    ),
    "allOf with a closed part": (
        {"allOf": [{"properties": {"a": True}, "additionalProperties": False}, {"properties": {"b": True}}]},
        OBJECTS,
    ),
    "keywords beside anyOf": ({"type": "integer", "anyOf": [{"maximum": 0}, {"multipleOf": 3}]}, SCALARS),
    "oneOf with overlapping scalars": ({"oneOf": [INTEGER, {"minimum": 1}, {"pattern": "a"}]}, SCALARS),
    "oneOf with tags": ({"oneOf": [tagged(1, STRING), tagged("x", INTEGER)]}, OBJECTS),
    "oneOf with required members": (
        {"properties": dict.fromkeys("abc", INTEGER), "oneOf": [{"required": [name]} for name in "abc"]},
        OBJECTS,
    ),
    "oneOf with closed objects": (
        {"oneOf": [{"properties": {name: True}, "additionalProperties": False} for name in "ab"]},
        OBJECTS,
    ),
    "a recursive oneOf": (
        {"oneOf": [INTEGER, *(tagged(tag, {"$ref": "#"}) | {"required": ["b", "a"]} for tag in (1, "x"))]},
        [1, "x", *OBJECTS, {"a": 1, "b": {"a": "x", "b": 1}}, {"a": 1, "b": {"a": "x", "b": "x"}}],
    ),
    "not": ({"not": {"enum": ["a", 1, None]}}, SCALARS),
    "not with members": ({"not": {"properties": {"a": INTEGER}, "required": ["b"]}}, OBJECTS),
    "a condition": (
        {"if": tagged(1, True), "then": {"required": ["b"]}, "else": {"properties": {"a": True, "b": False}}},
        OBJECTS,
    ),
}


def orders(value):
    """The value, with the members of its objects in every order."""
    if isinstance(value, list):
        return [list(items) for items in itertools.product(*map(orders, value))]
    if not isinstance(value, dict):
        return [value]
    choices = itertools.product(*([(name, each) for each in orders(inner)] for name, inner in value.items()))
    return [dict(members) for choice in choices for members in itertools.permutations(choice)]


@pytest.mark.parametrize("name", CASES)
def test_a_grammar_takes_the_valid_values_alone(matcher, name):
    schema, values = CASES[name]
    valid = [text for text in map(spell, values) if is_valid(schema, text)]
    assert 0 < len(valid) < len(values)
    assert matcher.values(schema, values) == valid


@pytest.mark.parametrize("negations", [False, True])
def test_random_schemas_take_no_invalid_value(matcher, negations):
    random = Random(1)
    valid = missed = refused = 0
    for _ in range(250):
        schema = {"allOf": [random_schema(random, negations=negations)]}
        values = [random_value(random) for _ in range(30)]
        try:
            taken = set(matcher.values(schema, itertools.chain(*map(orders, values))))
        except RefusedError as error:
            refused += "no value" not in str(error)
            continue
        for value in values:
            is_taken = not taken.isdisjoint(map(spell, orders(value)))
            expected = is_valid(schema, spell(value))
            assert expected or not is_taken, (schema, value)
            # Only a negation may leave out a valid value.
            assert is_taken or not expected or negations, (schema, value)
            valid += expected
            missed += expected and not is_taken
    assert valid > 2000 and missed < valid / 100 and refused < 25


def test_real_schemas_take_their_valid_instances_alone(matcher):
    if not CORPUS.exists():
        pytest.skip(f"the schemas are not at {CORPUS}")
    wrong = []
    for case in map(json.loads, CORPUS.read_text().splitlines()):
        taken = matcher.values(case["schema"], [test["data"] for test in case["tests"]])
        wrong += [
            (case["id"], test) for test in case["tests"] if (spell(test["data"]) in taken) != test["valid"]
        ]
    assert wrong == []


FIXED = {"properties": {"b": True, "a": True}, "required": ["a", "b"], "additionalProperties": False}


def test_fixed_members_keep_their_order(matcher):
    assert matcher.values(FIXED, orders({"a": 1, "b": 1})) == ['{"b": 1, "a": 1}']


@pytest.mark.parametrize("change", [{"required": ["a"]}, {"allOf": [{"properties": {"a": INTEGER}}]}])
def test_optional_members_or_merged_listings_take_any_order(matcher, change):
    assert len(matcher.values(FIXED | change, orders({"a": 1, "b": 1}))) == 2


def test_members_that_the_schema_does_not_name_come_last(matcher):
    taken = matcher.values(FIXED | {"additionalProperties": True}, orders({"a": 1, "b": 1, "z": 1}))
    assert taken == ['{"a": 1, "b": 1, "z": 1}', '{"b": 1, "a": 1, "z": 1}']


def test_a_root_with_properties_and_no_type_is_an_object(matcher):
    assert matcher.values({"properties": {"a": True}}, [1, "a", [], {}]) == ["{}"]


def test_an_escape_does_not_hide_a_name(matcher):
    texts = [r'{"\u0061": "x"}', r'{"a": 1, "a": 2}', r'{"a": 1, "b\n": "\u00e9\ud83e\udd80\/"}']
    assert matcher.texts({"properties": {"a": INTEGER}}, texts) == texts[2:]


def test_only_json_is_taken(matcher):
    broken = [
        '"\\ud83e"',
        '"\\x"',
        '"\n"',
        "01",
        "1.",
        ".5",
        "+1",
        "[1,]",
        "[,]",
        "{1: 1}",
        '{"a"}',
        "NaN",
        "",
    ]
    assert matcher.texts(True, broken) == []


def test_whitespace_and_digits_are_bounded(matcher):
    value = {"a": [1, {"b": [], "c": -1.5e-7}]}
    usual = [json.dumps(value, indent=indent) for indent in (None, 4, "\t")] + ['{"a":[1,2]}', "9" * 19]
    endless = ["[" + " " * 40 + "]", "[\n\n\n]", "[\n" + " " * 40 + "]", "1" * 20, "0." + "1" * 21, "1e999"]
    assert matcher.texts({}, usual + endless) == usual
