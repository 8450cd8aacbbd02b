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


def test_python_spells_its_own_literals(matcher):
    schema = {"properties": {"a": {"items": {"type": "boolean", "nullable": True}}}}
    texts = ['{"a": [True, False, None]}', '{"a": [true]}', '{"a": [null]}']
    assert matcher.texts(schema, texts, use="arguments", literals="python") == texts[:1]


def test_parameters_tell_raw_strings_from_other_values(matcher):
    properties = {
        "text": {"$ref": "#/$defs/text"},
        "count": {"type": "integer"},
        "either": {"enum": ['"', 7]},
    }
    schema = {"properties": properties, "required": ["count"], "$defs": {"text": STRING | {"maxLength": 3}}}
    reply = matcher.ask(parameters_of=spell(schema), texts=["7", '"', r'"\""', "\t\n\\", "long"])
    keys = ["name", "required", "may_be_string", "may_be_other", "value", "raw_string", "non_string"]
    assert [[parameter[key] for key in keys] for parameter in reply["parameters"]] == [
        ["text", False, True, False, [r'"\""'], ["7", '"', "\t\n\\"], []],
        ["count", True, False, True, ["7"], [], ["7"]],
        ["either", False, True, True, ["7", r'"\""'], ['"'], ["7"]],
    ]


def test_a_parameter_is_required_if_every_alternative_requires_it(matcher):
    schema = {"anyOf": [{"required": ["kind", name]} for name in "ab"]}
    parameters = matcher.ask(parameters_of=spell(schema), texts=[])["parameters"]
    assert {each["name"]: each["required"] for each in parameters} == {"kind": True, "a": False, "b": False}
