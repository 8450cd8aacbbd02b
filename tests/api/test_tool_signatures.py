"""Calls in the styles that write each argument apart, for schemas that are more than a list of properties."""

from random import Random

import jsonschema
import pytest

from tests.support.chats import KEYED_TEMPLATE, STRING, XML_TEMPLATE, ask, tool_taking, xml_call

INTEGER = {"type": "integer"}
# Without quotes, each of these looks like another.
VALUES = [7, "7", True, "true", "True", None, "null", [1], "[1]", "x"]
FORCED = {"tool_choice": "required", "parallel_tool_calls": False, "reasoning_effort": "none"}
APART = pytest.mark.parametrize("template", [XML_TEMPLATE, KEYED_TEMPLATE], ids=["tagged", "keyed"])


def arguments_for(server, schema, stream=False, **fields):
    [(_, arguments)] = ask(server, stream, tools=[tool_taking("f", schema)], **fields)["calls"]
    return arguments


def random_shape(random, kind):
    def value():
        return {"enum": random.sample(VALUES, random.randint(1, 2))}

    properties = {"kind": {"const": kind}} | {name: value() for name in random.sample("abc", 2)}
    shape = {"properties": properties, "required": list(properties)[: random.randint(2, 3)]}
    if random.random() < 0.3:
        shape |= {"additionalProperties": value(), "propertyNames": {"enum": ["kind", *"abcd"]}}
    return shape


@APART
def test_a_babbling_model_calls_with_one_whole_shape(saying, template):
    server = saying("a", template=template)
    random = Random(1)
    kinds = set()
    for seed in range(40):
        schema = {random.choice(["anyOf", "oneOf"]): [random_shape(random, kind) for kind in "pqr"]}
        arguments = arguments_for(server, schema, seed=seed, top_k=0, max_tokens=2000, **FORCED)
        jsonschema.validate(arguments, schema)
        kinds.add(arguments["kind"])
    assert kinds == set("pqr")


@APART
@pytest.mark.parametrize(
    "rule",
    [
        {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"required": ["a"], "dependentRequired": {"a": ["b"]}},
        {"minProperties": 1, "maxProperties": 1},
    ],
)
def test_rules_that_join_members_hold(saying, template, rule):
    server = saying("a", template=template)
    schema = {"properties": {"a": {"const": 1}, "b": {"const": 2}}} | rule
    for seed in range(6):
        jsonschema.validate(arguments_for(server, schema, seed=seed, top_k=0, **FORCED), schema)


@pytest.mark.parametrize(("by", "expected"), [("zip", "12345"), ("number", 12345)])
def test_a_later_argument_decides_whether_an_earlier_one_is_a_string(saying, stream, by, expected):
    shapes = [
        {"properties": {"id": kind, "by": {"const": name}}, "required": ["id", "by"]}
        for name, kind in [("zip", STRING), ("number", INTEGER)]
    ]
    server = saying(xml_call("f", id="12345", by=by), template=XML_TEMPLATE)
    assert arguments_for(server, {"oneOf": shapes}, stream) == {"id": expected, "by": by}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "object"}, {"size": 3, "x_1": 4}),
        ({"additionalProperties": INTEGER}, {"size": 3, "x_1": 4}),
        ({"additionalProperties": STRING}, {"size": "3", "x_1": "4"}),
        ({"properties": {"size": INTEGER}, "additionalProperties": STRING}, {"size": 3, "x_1": "4"}),
        ({"patternProperties": {"^x_": INTEGER}, "additionalProperties": STRING}, {"size": "3", "x_1": 4}),
        ({"type": "object", "properties": {"p": {"$ref": "#"}}, "required": ["p"]}, {"size": 3, "x_1": 4}),
        ({"properties": {"p": False}, "required": ["p"]}, {"size": 3, "x_1": 4}),
    ],
)
def test_a_tagged_call_has_the_unnamed_members_that_its_schema_allows(saying, schema, expected):
    server = saying(xml_call("f", size="3", x_1="4"), template=XML_TEMPLATE)
    assert arguments_for(server, schema) == expected


def test_a_keyed_call_has_unnamed_members_of_the_right_type(saying):
    server = saying("<tool_call>f(size=3)</tool_call>", template=KEYED_TEMPLATE)
    assert arguments_for(server, {"additionalProperties": INTEGER}) == {"size": 3}
    only_five = {"additionalProperties": {"const": 5}, "minProperties": 1, "maxProperties": 1}
    assert list(arguments_for(server, only_five, seed=1, max_tokens=2000, **FORCED).values()) == [5]
