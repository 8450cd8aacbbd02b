"""Every sampler, against its definition worked out the slow way, on a model whose logits are known."""

import math
import random
import statistics

import numpy as np
import pytest

from tests.support import tiny_tokenizer
from tests.support.checkpoints import write_bigram, write_folder, write_gguf
from tests.support.server import Server, run_sluice

PIECES = tiny_tokenizer.PIECES
END = tiny_tokenizer.token_id(tiny_tokenizer.END)
WORDS = ["a", "b", "c", "d", "\n", ":", " ", " t", " the", " a", "h", "he", "u", "us", "user", "x"]
ALPHABET = [tiny_tokenizer.token_id(word) for word in WORDS]
LOGITS = np.random.RandomState(3).normal(0, 1.5, (len(PIECES), len(PIECES))).astype(np.float32)
LOGITS[:, END] -= 4
BANS = [[token, False] for token in range(len(PIECES)) if token not in (*ALPHABET, END)]
NEUTRAL = {"top_k": 0, "top_p": 1, "min_p": 0, "temperature": 1, "min_keep": 0}


def softmax(logits):
    weights = {token: math.exp(logit - max(logits.values())) for token, logit in logits.items()}
    return {token: weight / sum(weights.values()) for token, weight in weights.items()}


def entropy(logits):
    return -sum(p * math.log(p) for p in softmax(logits).values() if p > 0)


def ranked(logits):
    return sorted(logits, key=lambda token: (-logits[token], token))


def only(logits, tokens):
    return {token: logits[token] for token in tokens}


class Reference:
    """A method for each sampler, from logits by token to those that it leaves."""

    def __init__(self, fields):
        self.given = fields
        self.history = list(fields["prompt"])
        self.mu = 2 * fields.get("mirostat_tau", 0)
        self.weighted_sum = fields.get("adaptive_target", 0) / (1 - fields.get("adaptive_decay", 0))
        self.weight = 1 / (1 - fields.get("adaptive_decay", 0))

    def first(self, logits, order, count):
        return only(logits, order[: max(count, self.given["min_keep"], 1)])

    def penalties(self, logits):
        window, given = self.history[-self.given["repeat_last_n"] :], self.given
        for token in set(window) & set(logits):
            logits[token] *= given["repeat_penalty"] ** (-1 if logits[token] > 0 else 1)
            logits[token] -= window.count(token) * given["frequency_penalty"] + given["presence_penalty"]
        return logits

    def dry(self, logits):
        window, given = self.history[-self.given["dry_penalty_last_n"] :], self.given

        def breaks(tokens):
            text = b"".join(PIECES[token] for token in tokens).decode()
            return sum(
                text.startswith(b, i) for b in given["dry_sequence_breakers"] for i in range(len(text))
            )

        unbroken = max(
            n for n in range(len(window) + 1) if breaks(window[: len(window) - n]) == breaks(window)
        )
        for token in logits:
            lengths = [
                n
                for at, follower in enumerate(window)
                for n in range(1, at + 1)
                if follower == token and window[at - n : at] == window[-n:]
            ]
            excess = min(max(lengths, default=0), unbroken) - given["dry_allowed_length"]
            if excess >= 0 and not breaks([token]):
                logits[token] -= given["dry_multiplier"] * given["dry_base"] ** excess
        return logits

    def top_n_sigma(self, logits):
        bar = max(logits.values()) - self.given["top_n_sigma"] * statistics.pstdev(logits.values())
        return {token: logit for token, logit in logits.items() if logit >= bar}

    def top_k(self, logits):
        return only(logits, ranked(logits)[: self.given["top_k"]])

    def typ_p(self, logits):
        p = softmax(logits)
        order = sorted(logits, key=lambda token: abs(-math.log(p[token]) - entropy(logits)))
        return self.first(logits, order, 1 + sum(np.cumsum([p[t] for t in order]) <= self.given["typical_p"]))

    def top_p(self, logits):
        p, order = softmax(logits), ranked(logits)
        return self.first(logits, order, 1 + sum(np.cumsum([p[t] for t in order]) < self.given["top_p"]))

    def min_p(self, logits):
        p = softmax(logits).values()
        return self.first(logits, ranked(logits), sum(each >= self.given["min_p"] * max(p) for each in p))

    def xtc(self, logits):
        top = sum(p >= self.given["xtc_threshold"] for p in softmax(logits).values())
        rest = ranked(logits)[max(0, top - 1) :]
        return only(logits, rest) if len(rest) >= self.given["min_keep"] else logits

    def temperature(self, logits):
        heat, spread = self.given["temperature"], self.given.get("dynatemp_range", 0)
        if spread and len(logits) > 1:
            low, doubt = max(0, heat - spread), entropy(logits) / math.log(len(logits))
            heat = low + (heat + spread - low) * doubt ** self.given["dynatemp_exponent"]
        return {token: logit / heat for token, logit in logits.items()}

    def infill(self, logits):
        p = softmax(logits)
        if 3 * p.get(END, 0) * len(p) > 1 - p.get(END, 0):
            return {END: 0}
        for short in ranked(logits):
            for long in ranked(logits):
                if short != long and short in p and long in p and PIECES[long].startswith(PIECES[short]):
                    winner, loser = (long, short) if p[long] > p[short] else (short, long)
                    p[winner] += p.pop(loser)
        p = {token: mass for token, mass in p.items() if token == END or mass >= 0.2}
        bar = sum(p.values()) / (len(p.keys() - {END}) + 1)
        return {t: math.log(mass) for t, mass in p.items() if t == END or mass >= bar} or {END: 0}

    def mirostat(self, logits):
        p = sorted(softmax(logits).values(), reverse=True)
        if self.given["mirostat"] == 2:
            return self.first(logits, ranked(logits), sum(-math.log2(each) <= self.mu for each in p))
        p = p[:100]
        t, b = np.log(np.arange(2, len(p) + 1) / np.arange(1, len(p))), -np.diff(np.log(p))
        s = t @ b / (t @ t)
        count = ((s - 1) * 2**self.mu / (1 - len(PIECES) ** (1 - s))) ** (1 / s)
        return self.first(logits, ranked(logits), int(count))

    def adaptive_p(self, logits):
        aim = min(1, max(0, 2 * self.given["adaptive_target"] - self.weighted_sum / self.weight))
        distances = {token: abs(p - aim) / 0.3 for token, p in softmax(logits).items()}
        return {token: 5 - 10 * d * d / (1 + d) for token, d in distances.items()}

    def advance(self, token):
        """The probabilities that `token` should have been drawn from."""
        given = self.given
        logits = {each: float(LOGITS[self.history[-1], each]) for each in (*ALPHABET, END)}
        for name in ["temperature", "mirostat"] if "mirostat" in given else given["samplers"]:
            if name == "adaptive_p":
                original = softmax(logits)[token]
            logits = getattr(self, name)(logits)
        if "mirostat" in given:
            self.mu -= given["mirostat_eta"] * (-math.log2(softmax(logits)[token]) - given["mirostat_tau"])
        elif "adaptive_p" in given["samplers"]:
            self.weighted_sum = original + given["adaptive_decay"] * self.weighted_sum
            self.weight = 1 + given["adaptive_decay"] * self.weight
        self.history.append(token)
        return softmax(logits)


def random_settings(generator):
    """Fields that turn each sampler on, by its name."""
    between, whole = generator.uniform, generator.randint
    return {
        "penalties": {
            "repeat_last_n": whole(1, 30),
            "repeat_penalty": between(0.7, 2),
            "frequency_penalty": between(-0.2, 0.5),
            "presence_penalty": between(-0.2, 1),
        },
        "dry": {
            "dry_multiplier": between(0.2, 1),
            "dry_base": between(1, 1.5),
            "dry_allowed_length": whole(1, 3),
            "dry_penalty_last_n": whole(8, 50),
            "dry_sequence_breakers": generator.sample(["\n", ":", "se", "ca", "bab"], 2),
        },
        "top_n_sigma": {"top_n_sigma": between(0.5, 2.9)},
        "top_k": {"top_k": whole(2, 12)},
        "typ_p": {"typical_p": between(0.2, 0.95)},
        "top_p": {"top_p": between(0.4, 0.95)},
        "min_p": {"min_p": between(0.02, 0.4)},
        "xtc": {"xtc_probability": 1, "xtc_threshold": between(0.03, 0.3)},
        "temperature": {
            "temperature": between(0.6, 2),
            "dynatemp_range": generator.choice([0, 0.4]),
            "dynatemp_exponent": between(0.5, 2),
        },
        "infill": {},
        "adaptive_p": {"adaptive_target": between(0.1, 0.7), "adaptive_decay": between(0.2, 0.9)},
    }


@pytest.fixture(scope="module")
def bigram(tmp_path_factory):
    with Server("-m", write_bigram(tmp_path_factory.mktemp("bigram") / "m.gguf", LOGITS), "-t", 1) as server:
        yield server


def check_against_reference(server, generator, fields):
    phrase = generator.choices(ALPHABET[: generator.choice([3, 16])], k=generator.randint(2, 7))
    fields = NEUTRAL | fields | {"prompt": (phrase * 9)[: generator.randint(9, 18)], "seed": 1}
    reply = server.call(
        "/completion", n_predict=8, n_probs=100, post_sampling_probs=True, logit_bias=BANS, **fields
    )
    reference = Reference(fields)
    assert reply["completion_probabilities"]
    for position in reply["completion_probabilities"]:
        expected = reference.advance(position["id"])
        found = {token["id"]: token["prob"] for token in position["top_probs"]}
        assert found == pytest.approx(expected, abs=1e-4), fields
        assert position["prob"] == found[position["id"]]


@pytest.mark.parametrize("name", list(random_settings(random.Random(0))))
def test_a_sampler_follows_its_definition(bigram, name):
    generator = random.Random(name)
    for _ in range(12):
        fields = random_settings(generator)[name] | {"min_keep": generator.choice([0, 0, 4, 16])}
        check_against_reference(bigram, generator, fields | {"samplers": [name]})


def test_samplers_run_in_any_order_and_only_if_listed(bigram):
    generator = random.Random(1)
    for _ in range(60):
        settings = random_settings(generator)
        order = generator.sample(list(settings)[:9], generator.randint(0, 9))
        fields = {field: value for each in settings.values() for field, value in each.items()}
        order += generator.choice([[], ["infill"], ["adaptive_p"]])
        check_against_reference(bigram, generator, fields | {"samplers": order})


@pytest.mark.parametrize("version", [1, 2])
def test_mirostat_replaces_the_list_and_learns_from_each_token(bigram, version):
    generator = random.Random(version)
    for _ in range(12):
        fields = {"mirostat_tau": generator.uniform(1, 3), "mirostat_eta": generator.uniform(0.1, 1)}
        ignored = {"top_k": 1, "presence_penalty": 2}
        check_against_reference(
            bigram, generator, fields | ignored | {"mirostat": version, "temperature": 1.2}
        )


def test_xtc_acts_as_often_as_asked(bigram):
    fields = NEUTRAL | {"top_k": 2, "xtc_probability": 0.3, "xtc_threshold": 0, "ignore_eos": True, "seed": 1}
    reply = bigram.call(
        "/completion", prompt="a", n_predict=1000, n_probs=2, post_sampling_probs=True, **fields
    )
    cut = sum(len(position["top_probs"]) == 1 for position in reply["completion_probabilities"])
    assert 250 < cut < 350  # over three deviations either way


def test_the_infill_sampler_never_takes_a_banned_end(bigram):
    reply = bigram.call("/completion", prompt="a", n_predict=20, samplers="i", ignore_eos=True)
    assert reply["tokens_predicted"] == 20


def test_samplers_are_named_by_letter_or_in_any_spelling(tiny):
    def order(samplers):
        return tiny.call("/completion", prompt="a", n_predict=1, samplers=samplers)["generation_settings"][
            "samplers"
        ]

    assert order("tyk") == order(["Temp", "typical_p", "top-k"]) == ["temperature", "typ_p", "top_k"]
    assert ";".join(order(None)) == "penalties;dry;top_n_sigma;top_k;typ_p;top_p;min_p;xtc;temperature"


@pytest.mark.parametrize(
    "fields",
    [
        {"samplers": ["top_z"]},
        {"samplers": "kz"},
        {"samplers": "k" * 33},
        {"dry_penalty_last_n": -1},
        {"dry_sequence_breakers": "\n"},
        {"dry_sequence_breakers": ["x" * 65]},
        {"mirostat": "2"},
    ],
)
def test_a_bad_setting_is_named(tiny, fields):
    reply = tiny.post("/completion", {"prompt": "a"} | fields)
    assert reply.status == 400 and next(iter(fields)) in reply.json["error"]["message"]


def test_extreme_settings_still_give_tokens(tiny):
    generator = random.Random(1)
    settings = random_settings(generator)
    names = [name for each in settings.values() for name, value in each.items() if isinstance(value, float)]
    names = [name for name in names if "penalty" not in name] + [
        "mirostat_tau",
        "mirostat_eta",
        "dynatemp_range",
    ]
    for _ in range(150):
        fields = {
            name: generator.choice([-1e38, -1, 0, 1e-38, 1, 1e38]) for name in generator.sample(names, 6)
        }
        fields |= {
            "samplers": generator.sample(list(settings), 8),
            "mirostat": generator.choice([0, 0, 1, 2]),
        }
        reply = tiny.call("/completion", prompt="abababab", n_predict=4, ignore_eos=True, seed=1, **fields)
        assert reply["tokens_predicted"] == 4, fields


def test_flags_and_the_file_give_every_default(start, tmp_path):
    in_file = {"xtc_probability": 0.5, "xtc_threshold": 0.25, "mirostat": 2, "mirostat_tau": 3.0}
    in_file |= {"mirostat_eta": 0.5, "sequence": "top_k;temperature", "penalty_last_n": -1}
    metadata = {f"general.sampling.{key}": value for key, value in in_file.items()}
    path = write_gguf(tmp_path / "m.gguf", metadata=metadata | {"tokenizer.ggml.suppress_tokens": [98]})
    flags = """--mirostat-lr 0.75 --typical 0.5 --top-nsigma 2 --dry-multiplier 3 --dry-base 4
        --dry-allowed-length 5 --dry-penalty-last-n 6 --dry-sequence-breaker x --dry-sequence-breaker y
        --dynatemp-range 7 --dynatemp-exp 8 --adaptive-target 0.125 --adaptive-decay 0.25 --keep 9"""
    expected = {"xtc_probability": 0.5, "xtc_threshold": 0.25, "mirostat": 2, "mirostat_tau": 3}
    expected |= {
        "mirostat_eta": 0.75,
        "samplers": ["top_k", "temperature"],
        "typical_p": 0.5,
        "top_n_sigma": 2,
    }
    expected |= {"dry_multiplier": 3, "dry_base": 4, "dry_allowed_length": 5, "dry_penalty_last_n": 6}
    expected |= {"dry_sequence_breakers": ["x", "y"], "dynatemp_range": 7, "dynatemp_exponent": 8}
    expected |= {"adaptive_target": 0.125, "adaptive_decay": 0.25, "n_keep": 9}
    server = start("-m", path, *flags.split())
    reply = server.call("/completion", prompt="a", n_predict=2, logit_bias={"98": 200, "99": 100})
    assert {key: reply["generation_settings"][key] for key in expected} == expected
    assert reply["content"] == "cc"


def test_a_folder_names_tokens_that_are_never_sampled(start, tmp_path):
    folder = write_folder(tmp_path / "m")
    (folder / "generation_config.json").write_text('{"suppress_tokens": [98]}')
    reply = start("-m", folder).call(
        "/completion", prompt="a", n_predict=2, logit_bias={"98": 200, "99": 100}
    )
    assert reply["content"] == "cc"

    (folder / "generation_config.json").write_text('{"suppress_tokens": ["b"]}')
    assert "suppress_tokens must be an array of 32-bit integers" in run_sluice("-m", folder).stderr
