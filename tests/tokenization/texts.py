"""Seeded random text that dwells on the places where tokenizers differ."""

import random
from collections.abc import Sequence

WORDS = [
    *("the", "The", "THE", "then", "other", "tokenizer", "camelCase", "HTTPServer", "snake_case", "a", "I"),
    *(
        "don't",
        "DON'T",
        "we'll",
        "I'M",
        "they've",
        "it'ſ",
        "'re",
        "über",
        "naïve",
        "Ærø",
        "İstanbul",
        "ǅungla",
    ),
    *("привет", "Мир", "ελληνικά", "שָׁלוֹם", "مَرْحَبًا", "नमस्ते", "তুমি", "สวัสดี", "ខ្មែរ", "Việt"),
    *("你好", "世界", "漢字かなカナ", "々", "한국어", "안녕", "𠀀", "🙂", "👩‍👩‍👧", "🇫🇷", "❤️"),
    # Composition changes these: marks after a letter, marks out of order, Hangul jamo and singletons.
    *(
        "e\u0301",
        "u\u0308",
        "q\u0307\u0323",
        "\u1112\u1161\u11ab",
        "\uac00\u11a8",
        "\u212b",
        "\u0958",
        "\u0301",
    ),
]
SYMBOLS = [
    *".,!?;:'\"()[]{}<>/\\|-_=+*&^%$#@~`。，、…“”’—¿€©÷½²Ⅷ٣５▁",
    *("...", "!!", "</", "<|", "|>", "//", "<0x41>", "\x00", "\x04", "\x1c", "\x7f", "\ufeff", "\ufffd"),
]
SPACES = [*" " * 12, *"\n\n\t\r\x0b\x85\xa0\u2003\u2028\u3000\u180e\u200b", "\r\n", "\n\n", " \n "]


def random_text(generator: random.Random, extras: Sequence[str] = ()) -> str:
    """`extras` are further spellings to mix in, such as those of added tokens."""
    makers = [
        lambda: generator.choice(WORDS),
        lambda: " " + generator.choice(WORDS),
        lambda: generator.choice(SYMBOLS),
        lambda: generator.choice(SPACES),
        lambda: " " * generator.randint(2, 20),
        lambda: str(generator.randrange(10 ** generator.randint(1, 9))),
        lambda: generator.choice(extras or WORDS),
    ]
    chosen = generator.choices(makers, weights=[5, 5, 5, 5, 1, 2, 1], k=generator.randint(1, 40))
    return "".join(make() for make in chosen)


def random_texts(seed: int, count: int, extras: Sequence[str] = ()) -> list[str]:
    generator = random.Random(seed)
    return [random_text(generator, extras) for _ in range(count)]


def long_runs() -> list[str]:
    """Runs longer than any group that a published pattern counts out."""
    digits = "1234567890" * 110
    return [
        digits,
        f"{digits}1 x",
        f"x{digits[:1021]}y",
        " " * 1100,
        " " * 1111 + "x",
        "\n" * 700,
        "a" * 1000,
    ]
