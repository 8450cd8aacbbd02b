// From tokens to the text and the events that a client sees.
#include <cmath>
#include <limits>

#include "engine/generation/text_stream.h"
#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

using Strings = std::vector<std::string>;

// What each token releases.
Strings releases(const Strings& tokens, const Strings& stops = {}) {
  TextStream stream(stops);
  Strings texts;
  for (size_t i = 0; i < tokens.size() && !stream.stop(); ++i) {
    texts.push_back(stream.push(tokens[i], i + 1 == tokens.size()).text);
  }
  return texts;
}

// What may be released of a text, and the stop string that ended it, by trying every position.
std::pair<std::string, std::optional<std::string>> naive_release(const std::string& text,
                                                                 const Strings& stops, bool last) {
  for (size_t end = 1; end <= text.size(); ++end) {
    for (size_t start = 0; start < end; ++start) {
      const std::string part = text.substr(start, end - start);
      if (std::ranges::count(stops, part) > 0) return {text.substr(0, start), part};
    }
  }
  for (size_t start = 0; start < text.size() && !last; ++start) {
    const auto begins = [&](const std::string& stop) { return stop.starts_with(text.substr(start)); };
    if (std::ranges::any_of(stops, begins)) return {text.substr(0, start), std::nullopt};
  }
  return {text, std::nullopt};
}

std::vector<Token> bytes_of(std::string_view text) {
  std::vector<Token> tokens;
  for (const char byte : text) tokens.push_back(static_cast<uint8_t>(byte));
  return tokens;
}

// Runs a request on a model that all but dictates the answer: odds of 3 to 1 against 'z'.
Answer scripted(const std::vector<Token>& script, Request request) {
  Rig rig;
  request.prompt = {1};
  request.sampling.temperature = 0;
  rig.model.edit_logits = [&](int position, std::span<float> logits) {
    std::ranges::fill(logits, -100.0F);
    logits['z'] = 0;
    logits[position <= std::ssize(script) ? script[position - 1] : kEndToken] = std::log(3.0F);
  };
  return rig.run(std::move(request));
}

}  // namespace

TEST_CASE("bad bytes become U+FFFD as in the Unicode standard's examples") {
  const auto decoded = [](const std::string& bytes) { return releases({bytes})[0]; };
  const std::string bad = "\uFFFD";
  const std::string two = bad + bad;
  CHECK(decoded("\x61\xF1\x80\x80\xE1\x80\xC2\x62\x80\x63\x80\xBF\x64") ==
        "a" + two + bad + "b" + bad + "c" + two + "d");
  CHECK(decoded("\xC0\xAF\xE0\x80\xBF\xF0\x81\x82\x41") == two + two + two + two + "A");  // overlong
  CHECK(decoded("\xED\xA0\x80\xED\xBF\xBF\xED\xAF\x41") == two + two + two + two + "A");  // surrogates
  CHECK(decoded("\xF4\x91\x92\x93\xFF\x41\x80\xBF\x42") == two + two + bad + "A" + two + "B");
  CHECK(decoded("\xE1\x80\xE2\xF0\x91\x92\xF1\xBF\x41") == two + two + "A");  // cut short
  const std::string edges = std::string(1, '\0') + "\x7F\u07FF\u0800\uD7FF\uE000\uFFFF\U00010000\U0010FFFF";
  CHECK(decoded(edges) == edges);
}

TEST_CASE("text that could begin a stop string is held back until it is decided") {
  CHECK(releases({"go ", "EN", "D", "!x"}, {"END!"}) == Strings{"go ", "", "", ""});
  CHECK(releases({"go E", "N", "Ox", "EN"}, {"END!"}) == Strings{"go ", "", "ENOx", "EN"});
  CHECK(releases({"a", "b"}, {""}) == Strings{"a", "b"});
}

TEST_CASE("however bytes are cut into tokens, the stream releases what a naive search allows") {
  // Bytes, and what they decode to whatever follows.
  const std::vector<std::pair<std::string, std::string>> units{
      {"a", "a"}, {"a", "a"}, {"b", "b"}, {"語", "語"}, {"🦀", "🦀"}, {"\xFF", "\uFFFD"}};
  std::mt19937 random(1);
  const auto unit = [&] { return units[random() % units.size()]; };
  for (int round = 0; round < 1500; ++round) {
    Strings stops(random() % 5);
    for (std::string& stop : stops) {
      for (size_t i = 1 + random() % 5; i > 0; --i) stop += unit().second;
    }
    std::string bytes;
    Strings text_after{""};  // by the number of bytes
    for (size_t i = random() % 16; i > 0; --i) {
      const auto [raw, character] = unit();
      bytes += raw;
      text_after.resize(bytes.size() + 1, std::string(text_after.back()));
      text_after.back() += character;
    }
    CAPTURE(round, bytes, stops);

    TextStream stream(stops);
    std::string released;
    int held_tokens = 0;
    bool last = false;
    for (size_t at = 0; !last && !stream.stop();) {
      const std::string token = bytes.substr(at, random() % 5);
      at += token.size();
      last = at == bytes.size();
      const TextStream::Release release = stream.push(token, last);
      released += release.text;
      held_tokens += 1 - release.tokens;
      const auto [text, stop] = naive_release(text_after[at], stops, last);
      REQUIRE(released == text);
      REQUIRE(stream.stop() == stop);
    }
    if (!stream.stop()) REQUIRE(held_tokens == 0);
  }
}

TEST_CASE("a token that straddles a stop string is reported, and those inside it are not") {
  TextStream stream(Strings{"END"});
  CHECK(stream.push("go E", false).tokens == 0);
  CHECK(stream.push("N", false).tokens == 0);
  CHECK(stream.push("D", false).tokens == 1);
}

TEST_CASE("a character split over tokens arrives whole, with the logprobs of its bytes") {
  const Answer answer = scripted(bytes_of("🦀語"), {.logprobs = 2});
  REQUIRE(answer.deltas.size() == 3);
  CHECK(answer.deltas[0].text == "🦀");
  CHECK(answer.deltas[1].text == "語");
  for (const Delta& delta : answer.deltas) {
    std::string bytes;
    for (const Logprobs& entry : delta.logprobs) {
      bytes += entry.chosen.bytes;
      CHECK(std::abs(entry.chosen.logprob - std::log(0.75)) < 1e-6);
      REQUIRE(entry.top.size() == 2);
      CHECK(entry.top[1].bytes == "z");
    }
    CHECK(bytes == delta.text);
    CHECK(delta.logprobs.size() == delta.tokens.size());
  }
  CHECK(answer.finished->reason == FinishReason::end_of_generation);
  CHECK(answer.finished->usage.generated == 8);
}

TEST_CASE("logprobs are those of the raw logits, for the whole vocabulary if asked") {
  const Answer answer =
      scripted({'a'}, {.sampling = {.logit_bias = {{'z', 5}}}, .max_tokens = 1, .logprobs = 9999});
  const Logprobs& entry = answer.deltas.at(0).logprobs.at(0);
  CHECK(entry.chosen.bytes == "z");
  CHECK(std::abs(entry.chosen.logprob - std::log(0.25)) < 1e-6);
  CHECK(entry.top.size() == kVocabulary);
  CHECK(entry.top[0].bytes == "a");
}

TEST_CASE("an answer says why it ended") {
  const Answer stopped = scripted(bytes_of("go END!x"), {.max_tokens = 7, .stop = {"never", "END!"}});
  CHECK(stopped.text == "go ");
  CHECK(stopped.tokens == bytes_of("go "));
  CHECK(stopped.finished->reason == FinishReason::stop_string);
  CHECK(stopped.finished->stop_string == "END!");

  const Answer cut = scripted(bytes_of("ok🦀"), {.max_tokens = 4});
  CHECK(cut.text == "ok\uFFFD");
  CHECK(cut.finished->reason == FinishReason::max_tokens);
  CHECK(scripted(bytes_of("ok"), {.max_tokens = 0}).text == "o");
}

TEST_CASE("control tokens print only when asked to") {
  const std::vector<Token> script{'a', kControlToken, kVocabulary - 1, 'b'};
  CHECK(scripted(script, {}).text == "ab");
  CHECK(scripted(script, {}).tokens == joined(script, {kEndToken}));
  CHECK(scripted(script, {.print_control_tokens = true}).text == "a<control>b<end>");
}

TEST_CASE("a row of NaN fails its own request and no other") {
  Rig rig;
  rig.model.edit_logits = [](int position, std::span<float> logits) {
    if (position == 3) std::ranges::fill(logits, std::numeric_limits<float>::quiet_NaN());
  };
  const Client& spoilt = rig.submit(request_for(prompt_of(3, 1), 5));
  const Client& sound = rig.run(request_for(prompt_of(4, 2), 5));
  CHECK(spoilt.failed);
  CHECK(sound.tokens == rig.expected(sound));
}

}  // namespace sluice
