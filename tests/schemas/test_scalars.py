"""Numbers, patterns and formats, against Python's own arithmetic, `re` and parsers."""

import datetime
import ipaddress
import itertools
import operator
import re
from decimal import Decimal
from random import Random

import pytest

from tests.schemas.matcher import RefusedError, spell

BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}


def random_decimal(random):
    digits = "".join(random.choices("0019925", k=random.randint(1, 4)))
    return Decimal(int(random.choice("+-") + digits)).scaleb(-random.randrange(4))


def test_bounds_are_exact(matcher):
    random = Random(1)
    for _ in range(200):
        keyword, bound = random.choice(list(BOUNDS)), random_decimal(random)
        near = [bound + sign * Decimal(10) ** power for sign in (-1, 0, 1) for power in range(-5, 3)]
        texts = [f"{number:f}" for number in near + [random_decimal(random) for _ in range(20)]]
        expected = [text for text in texts if BOUNDS[keyword](Decimal(text), bound)]
        assert matcher.texts({"type": "number", keyword: float(bound)}, texts) == expected, (keyword, bound)


def test_integers_keep_to_fractional_and_64_bit_bounds(matcher):
    schema = {"type": "integer", "minimum": -2.5, "exclusiveMaximum": 2**63 - 1}
    values = [-3, -2, 0, 1.5, 2**63 - 2, 2**63 - 1]
    assert matcher.values(schema, values) == ["-2", "0", str(2**63 - 2)]
    assert matcher.texts(schema, ["-0", "1.0", "1e1", "01"]) == []


def test_rounding_cannot_carry_a_number_onto_an_exclusive_bound(matcher):
    texts = ["0." + "9" * count for count in range(1, 25)]
    taken = matcher.texts({"exclusiveMaximum": 1}, texts)
    assert len(taken) == 14 and all(float(text) < 1 for text in taken)


@pytest.mark.parametrize("step", ["1", "3", "7", "60", "256", "1000", "0.01", "0.25", "2.5", "0.003"])
def test_multiples_are_exact(matcher, step):
    numbers = [Decimal(step) * count / 4 for count in range(-20, 200)] + [
        Decimal(count) for count in range(130)
    ]
    texts = [f"{number.normalize():f}" for number in numbers]
    expected = [text for text in texts if Decimal(text) % Decimal(step) == 0]
    assert matcher.texts({"multipleOf": float(step)}, texts) == expected


def random_pattern(random, depth=2):
    def piece():
        if random.random() < 0.15:
            return random.choice("^$")
        if depth > 0 and random.random() < 0.3:
            return f"({random.choice(['', '?:', '?=', '?!'])}{random_pattern(random, depth - 1)})"
        atom = random.choice(["a", "b", '"', r"\\", ".", "[^a]", '["-a]', r"\w", r"\W", "(ab|b)"])
        return atom + random.choice(["", "", "*", "+", "?", "{2}", "{0,2}?", "{2,}"])

    options = range(random.randint(1, 2))
    return "|".join("".join(piece() for _ in range(random.randint(1, 3))) for _ in options)


def test_random_patterns_are_searched_for_as_re_does(matcher):
    random = Random(1)
    strings = ["".join(letters) for size in range(4) for letters in itertools.product('ab"\\', repeat=size)]
    for _ in range(300):
        pattern = random_pattern(random)
        expected = [spell(string) for string in strings if re.search(pattern, string)]
        assert matcher.values({"pattern": pattern}, strings) == expected, pattern


@pytest.mark.parametrize(
    ("pattern", "found", "not_found"),
    [
        (r"^\d\s\S$", ["1\xa0x", "1\tx"], ["٣ x", "1  "]),
        (r"^.$", ["🦀", "\x00"], ["\n", "\u2028", "ab"]),
        (r"^\p{Lu}\P{L}[\p{N}]$", ["É-٣"], ["é-3", "ÉÉ3"]),
        (r"^\u00e9\x41\u{1F980}\ud83e\udd80\cJ$", ["éA🦀🦀\n"], ["éA🦀"]),
        (r"^[\w-.][a-][\b][^]$", ["--\b\n", ".a\bx"], [",a\bx"]),
        (r"^a{,2}]}(?<name>\/)$", ["a{,2}]}/"], ["aa]}/"]),
        (r"^(?=.*\d)(?!.*__)\w{4,100}$", ["ab_1"], ["abcd", "a__1", "a1"]),
    ],
)
def test_patterns_are_ecmascript(matcher, pattern, found, not_found):
    assert matcher.values({"pattern": pattern}, found + not_found) == list(map(spell, found))


@pytest.mark.parametrize(
    "pattern", ["(", ")", "[a", "a\\", "*", "a**", "a{2,1}", "[b-a]", r"\xZZ", r"\p{No", r"\A"]
)
def test_a_malformed_pattern_is_refused(matcher, pattern):
    with pytest.raises(RefusedError, match="'pattern' at #"):
        matcher.values({"pattern": pattern}, [])


def parses(parse, text):
    try:
        parse(text)
    except ValueError:
        return False
    return True


def test_dates_and_addresses_are_those_that_python_parses(matcher):
    random = Random(1)
    years = ["0000", "0004", "1900", "2000", "2023", "2024"]
    dates = [
        f"{year}-{month:02}-{day:02}"
        for year in years
        for month in range(14)
        for day in (0, 1, *range(28, 33))
    ]
    octets = ["0", "9", "01", "199", "255", "256"]
    ipv4 = [".".join(random.choices(octets, k=random.randint(3, 5))) for _ in range(300)]
    groups = ["", "1.2.3.4", "fffff", *["0", "aB12"] * 4]
    ipv6 = [":".join(random.choices(groups, k=random.randint(3, 9))) for _ in range(1000)] + ["::", "::1"]
    for name, parse, texts in [
        ("date", datetime.date.fromisoformat, dates),
        ("ipv4", ipaddress.IPv4Address, ipv4),
        ("ipv6", ipaddress.IPv6Address, ipv6),
    ]:
        assert matcher.values({"format": name}, texts) == [
            spell(text) for text in texts if parses(parse, text)
        ]


@pytest.mark.parametrize(
    ("name", "valid", "invalid"),
    [
        ("time", ["23:59:59Z", "00:00:00.123+05:30"], ["24:00:00Z", "12:00:00", "12:60:00Z"]),
        ("date-time", ["1985-04-12T23:20:50.52Z"], ["1985-04-31T23:20:50Z", "1985-04-12 23:20:50Z"]),
        ("duration", ["P3Y6M4DT12H30M5S", "PT1H5S", "P2W"], ["P", "PT", "P1H", "P1DT", "P1Y2W"]),
        ("email", ["first.last+tag@mail.example.org"], ["a..b@example.org", "@example.org", "a@-x.org", "a"]),
        ("hostname", ["localhost", "a-1.example"], ["-a", "a..b", "a_b", "a" * 64, "a." * 127 + "a"]),
        ("uri", ["https://u@[::1]:80/a%20b?q=1#f", "urn:isbn:1", "file:///a"], ["/a", "http://a b", "a:%zz"]),
        ("uri-reference", ["../a?b", "#f", "", "a:b"], ["a b", "\\a", "1:b"]),
        ("uri-template", ["/users/{id}{?a,b*}"], ["/{id", "{}"]),
        ("uuid", ["123e4567-E89b-12d3-a456-426614174000"], ["123e4567e89b12d3a456426614174000"]),
        ("json-pointer", ["", "/a~1b/0"], ["a", "/~2"]),
        ("relative-json-pointer", ["0#", "2/a"], ["/a", "01"]),
        ("a-name-of-ones-own", ["anything"], []),
    ],
)
def test_formats(matcher, name, valid, invalid):
    assert matcher.values({"format": name}, valid + invalid) == list(map(spell, valid))
