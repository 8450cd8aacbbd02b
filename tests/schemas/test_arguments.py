"""A schema read as the arguments of a tool."""

import itertools
from random import Random

from tests.schemas.matcher import spell

STRING = {"type": "string"}


def test_members_come_in_any_order_and_once(matcher):
    names = ["path", "old", "new"]
    schema = {"properties": dict.fromkeys([*names, "note"], STRING), "required": names}
    valid = [spell(dict.fromkeys(order, "x")) for order in itertools.permutations([*names, "note"])]
    valid.append('{"new": "", "path": "", "old": ""}')
    invalid = ['{"new": "", "path": ""}', '{"new": "", "path": "", "old": "", "new": ""}']
    assert matcher.texts(schema, valid + invalid, use="arguments") == valid


def test_many_members_cost_no_more_than_their_number(matcher):
    names = [f"field{index}" for index in range(300)]
    schema = {"properties": dict.fromkeys(names, STRING), "required": names}
    Random(1).shuffle(order := names.copy())
    calls = [dict.fromkeys(order, ""), dict.fromkeys(order[1:], "")]
    assert matcher.values(schema, calls, use="arguments") == [spell(calls[0])]


def test_a_listing_is_closed_unless_it_says_otherwise(matcher):
    calls = [{}, {"x": 1}]
    assert matcher.values({"type": "object", "properties": {}}, calls, use="arguments") == ["{}"]
    assert len(matcher.values({"properties": {}, "additionalProperties": True}, calls, use="arguments")) == 2
    assert len(matcher.values({"type": "object"}, calls, use="arguments")) == 2


def test_a_long_length_is_counted(matcher):
    schema = {"properties": {"a": {"items": STRING | {"maxLength": 100_000}}}}
    calls = [{"a": ["x" * size]} for size in (100_000, 100_001)]
    assert matcher.values(schema, calls, use="arguments") == [spell(calls[0])]


def test_python_also_has_its_own_literals_and_quotes(matcher):
    properties = {
        "a": {"items": {"type": "boolean", "nullable": True}},
        "text": STRING,
        "tags": {"items": {"enum": ["x", "it's"]}, "uniqueItems": True},
    }
    valid = ['{"a": [True, False, None]}', "{'a': [true, null]}", r"""{'text': 'it\'s "so"\n'}"""]
    valid.append("""{"tags": ['x', "it's"]}""")
    invalid = ["{'text': 'it's'}", "{'tags': ['y']}", "{'tags': ['it's']}", """{"tags": ['x', "x"]}"""]
    schema = {"properties": properties}
    assert matcher.texts(schema, valid + invalid, use="arguments", literals="python") == valid
    assert matcher.texts(schema, valid, use="arguments") == []


def test_parameters_tell_raw_strings_from_other_values(matcher):
    properties = {
        "text": {"$ref": "#/$defs/text"},
        "count": {"type": "integer"},
        "either": {"enum": ['"', 7]},
    }
    schema = {"properties": properties, "required": ["count"], "$defs": {"text": STRING | {"maxLength": 3}}}
    texts = ["7", '"', r'"\""', "\t\n\\", "long"]
    [parameters] = matcher.ask(signatures_of=spell(schema), texts=texts)["signatures"]
    keys = ["name", "required", "value", "raw_string", "non_string"]
    assert [[parameter[key] for key in keys] for parameter in parameters] == [
        ["text", False, [r'"\""'], ["7", '"', "\t\n\\"], []],
        ["count", True, ["7"], [], ["7"]],
        ["either", False, ["7", r'"\""'], ['"'], ["7"]],
    ]


def test_each_shape_of_object_has_its_own_signature(matcher):
    schema = {"properties": dict.fromkeys("ab", STRING), "anyOf": [{"required": [name]} for name in "ab"]}
    signatures = matcher.ask(signatures_of=spell(schema), texts=[])["signatures"]
    assert [{each["name"]: each["required"] for each in parameters} for parameters in signatures] == [
        {"a": True, "b": False},
        {"a": False, "b": True},
    ]


def test_unnamed_parameters_have_their_own_names_and_values(matcher):
    schema = {
        "properties": {"a": STRING},
        "patternProperties": {"^x": {"const": 1}},
        "additionalProperties": {"const": 2},
    }
    [parameters] = matcher.ask(signatures_of=spell(schema), texts=["a", "b", "xy", "1", "2"])["signatures"]
    assert [(each["other_names"], each["value"]) for each in parameters[1:]] == [
        (["xy"], ["1"]),
        (["b", "1", "2"], ["2"]),
    ]
