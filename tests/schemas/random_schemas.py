"""Random schemas and values, over an alphabet so small that they often meet, and their validator."""

import json
from decimal import Decimal
from random import Random
from typing import Any

import jsonschema

Schema = dict[str, Any] | bool

NAMES = ["a", "b", "c", "ab"]
SCALARS: list[Any] = [
    None,
    True,
    False,
    0,
    1,
    2,
    3,
    -1,
    6,
    10,
    1.5,
    -0.25,
    "",
    "a",
    "b",
    "ab",
    "abc",
    "é",
    'q"',
]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = ["^a", "b$", "^[a-c]*$", "a|é", "^(?!ab)", '"']


def is_valid(schema: Schema, text: str) -> bool:
    """Decimals are read exactly, since 0.07 is no multiple of 0.01 in floats."""
    exact = json.loads(json.dumps(schema), parse_float=_exact)
    validator = jsonschema.validators.validator_for(exact, default=jsonschema.Draft202012Validator)
    return bool(validator(exact).is_valid(json.loads(text, parse_float=_exact)))


def _exact(text: str) -> Decimal | int:
    number = Decimal(text)
    return int(number) if number == number.to_integral_value() else number


def random_value(random: Random, depth: int = 2) -> Any:
    kind = random.randrange(4) if depth > 0 else 0
    if kind < 2:
        return random.choice(SCALARS)
    if kind == 2:
        return [random_value(random, depth - 1) for _ in range(random.randrange(4))]
    return {name: random_value(random, depth - 1) for name in random.sample(NAMES, random.randrange(4))}


def random_schema(random: Random, depth: int = 3, negations: bool = True) -> Schema:
    def inner() -> Schema:
        return random_schema(random, depth - 1, negations) if random.random() < 0.9 else random.random() < 0.5

    def several() -> list[Schema]:
        return [inner() for _ in range(random.randint(1, 3))]

    def member() -> Schema:
        return {"$ref": "#"} if random.random() < 0.1 else inner()

    def names() -> list[str]:
        return random.sample(NAMES, random.randint(1, 2))

    def count() -> int:
        return random.randrange(4)

    def bound() -> float:
        return random.choice([-1, -0.25, 0, 1, 1.5, 3, 10])

    keywords = {
        "type": lambda: random.sample(TYPES, random.randint(1, 3)),
        "enum": lambda: [random_value(random, 1) for _ in range(5)],
        "multipleOf": lambda: random.choice([2, 3, 0.5]),
        "pattern": lambda: random.choice(PATTERNS),
        "required": names,
        "dependentRequired": lambda: {random.choice(NAMES): names()},
        **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], bound),
        **dict.fromkeys(["minLength", "maxLength", "minItems", "maxItems", "maxProperties"], count),
    }
    if depth > 0:
        keywords |= {
            "properties": lambda: {name: member() for name in names()},
            "patternProperties": lambda: {random.choice(PATTERNS): inner()},
            **dict.fromkeys(["additionalProperties", "items"], member),
            **dict.fromkeys(["allOf", "anyOf", "prefixItems"], several),
            **dict.fromkeys(["propertyNames", "contains"], inner),
        }
    favoured = ["type", "type"] + ["properties", "anyOf"] * (depth > 0)
    if depth > 0 and negations:
        keywords |= {"oneOf": several, **dict.fromkeys(["not", "if", "then", "else"], inner)}
        favoured += ["oneOf", "not"]
    chosen = random.choices([*keywords, *favoured], k=random.randint(1, 4))
    return {keyword: keywords[keyword]() for keyword in chosen}
