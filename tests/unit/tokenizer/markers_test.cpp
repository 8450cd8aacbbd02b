#include <algorithm>

#include "tests/unit/support/catch.h"
#include "tests/unit/tokenizer/vocabularies.h"

namespace sluice::testing {
namespace {

// Parts alternate: the template's, a user's, the template's...
PromptText prompt(const Pieces& parts) {
  PromptText result;
  for (size_t index = 0; index < parts.size(); ++index) {
    const size_t begin = result.text.size();
    result.text += parts[index];
    if (index % 2 == 1 && !parts[index].empty()) result.untrusted.push_back({begin, result.text.size()});
  }
  return result;
}

Vocabulary chat_vocabulary() {
  Vocabulary vocabulary = byte_vocabulary({{"a", "b"}});
  vocabulary.bos = add_token(vocabulary, {"<s>", TokenType::control});
  vocabulary.eos = add_token(vocabulary, {"<e>", TokenType::control});
  add_token(vocabulary, {"</t>", TokenType::added});
  add_token(vocabulary, {"   ", TokenType::added});
  add_token(vocabulary, {"word", TokenType::added});
  vocabulary.add_bos = true;
  return vocabulary;
}

Pieces end_spellings(const Vocabulary& vocabulary) {
  const Tokenizer tokenizer(vocabulary);
  Pieces result;
  for (Token token = 0; token < tokenizer.size(); ++token) {
    if (tokenizer.ends_generation(token)) result.emplace_back(tokenizer.piece(token));
  }
  return result;
}

TEST_CASE("control tokens are matched only when special tokens are parsed, and added ones always") {
  const Tokenizer tokenizer(chat_vocabulary());
  CHECK(pieces(tokenizer, "<e></t>") == Pieces{"<e>", "</t>"});
  CHECK(pieces(tokenizer, "<e></t>", {.parse_special = false}) == Pieces{"<", "e", ">", "</t>"});
}

TEST_CASE("a text gets a single BOS, whether or not it spells one") {
  const Tokenizer tokenizer(chat_vocabulary());
  CHECK(pieces(tokenizer, "ab", {.add_special = true}) == Pieces{"<s>", "ab"});
  CHECK(pieces(tokenizer, "<s>ab", {.add_special = true}) == Pieces{"<s>", "ab"});
  CHECK(pieces(tokenizer, "", {.add_special = true}) == Pieces{"<s>"});
  CHECK(pieces(tokenizer, prompt({"", "<s>"}), {.add_special = true}) == Pieces{"<s>", "<", "s", ">"});
}

TEST_CASE("a marker that touches a user's text stays text") {
  const Tokenizer tokenizer(chat_vocabulary());
  CHECK(pieces(tokenizer, prompt({"<e>", "<e>", "<e>"})) == Pieces{"<e>", "<", "e", ">", "<e>"});
  CHECK(pieces(tokenizer, prompt({"</t>", "</t>"})) == Pieces{"</t>", "<", "/", "t", ">"});
  CHECK(pieces(tokenizer, prompt({"<", "e>"})) == Pieces{"<", "e", ">"});
  CHECK(pieces(tokenizer, prompt({"", "<", "e>"})) == Pieces{"<", "e", ">"});
  CHECK(pieces(tokenizer, prompt({"<", "e", ">"})) == Pieces{"<", "e", ">"});
}

TEST_CASE("added plain text and merges still apply in a user's text, and across its edges") {
  const Tokenizer tokenizer(chat_vocabulary());
  CHECK(pieces(tokenizer, prompt({"a", "b   word ", "  "})) == Pieces{"ab", "   ", "word", "   "});
}

TEST_CASE("merging cannot spell a marker") {
  const TokenType type = GENERATE(TokenType::control, TokenType::added);
  Vocabulary vocabulary = byte_vocabulary({{"<", "e"}, {"<e", ">"}});
  vocabulary.tokens.back().type = type;
  vocabulary.ignore_merges = GENERATE(false, true);
  if (GENERATE(false, true)) vocabulary.merges.reset();
  const Tokenizer tokenizer(vocabulary);
  CHECK(pieces(tokenizer, "<e>") == Pieces{"<e>"});
  CHECK(pieces(tokenizer, prompt({"", "<e>"})) == Pieces{"<e", ">"});
}

TEST_CASE("a user's text stays marked through normalisation") {
  Vocabulary vocabulary = byte_vocabulary();
  vocabulary.normalizer = {Compose{}, Replace{" ", "___"}, Replace{"--", ""}};
  const Token marker =
      add_token(vocabulary, {.spelling = "<K>", .type = TokenType::control, .normalized = true});
  const Tokenizer tokenizer(vocabulary);
  const Pieces filler{" ", "e\u0301", "\u212B", "a--", "<K>"};
  const Pieces forgeries{" ", "e\u0301", "a--", "<K>", "<\u212A>", "<--K>"};  // U+212A composes to K

  std::mt19937 random(3);
  for (int round = 0; round < 500; ++round) {
    Pieces parts;
    int64_t genuine = 0;
    for (int index = 0; index < 7; ++index) {
      parts.push_back(random_text(random, index % 2 == 0 ? filler : forgeries, 4));
      if (index % 2 == 0) genuine += std::ranges::count(parts.back(), '<');
    }
    CAPTURE(parts);
    REQUIRE(std::ranges::count(tokenizer.encode(prompt(parts)), marker) == genuine);
  }
}

TEST_CASE("where users spell no marker, a prompt has the ids of its joined text") {
  const Tokenizer tokenizer(
      GENERATE(chat_vocabulary(), scored_vocabulary({{"a", 0}, {"▁a", -1}, {"ab", -2}})));
  std::mt19937 random(4);
  for (int round = 0; round < 500; ++round) {
    Pieces parts;
    for (int index = 0; index < 6; ++index) {
      parts.push_back(random_text(random, {"a", "b", " ", "wo", "rd", index % 2 == 0 ? "<s>" : "<"}, 5));
    }
    REQUIRE(tokenizer.encode(prompt(parts)) == tokenizer.encode(prompt(parts).text));
  }
}

TEST_CASE("declared ids and well-known spellings end generation") {
  Vocabulary vocabulary = chat_vocabulary();
  vocabulary.end_tokens = {add_token(vocabulary, {"<stop>", TokenType::added})};
  add_token(vocabulary, {"</s>", TokenType::normal});
  add_token(vocabulary, {"<|end|>", TokenType::control});
  CHECK(end_spellings(vocabulary) == Pieces{"<e>", "<stop>", "<|end|>"});
  CHECK(Tokenizer(vocabulary).is_control(vocabulary.end_tokens[0]));

  add_token(vocabulary, {"<|return|>", TokenType::control});
  CHECK(end_spellings(vocabulary) == Pieces{"<e>", "<stop>", "<|return|>"});
}

TEST_CASE("templates get the spellings of the roles that the model fills") {
  Vocabulary vocabulary = chat_vocabulary();
  vocabulary.roles["pad_token"] = '!';
  const Tokenizer tokenizer(vocabulary);
  const std::map<std::string, std::string> expected{
      {"bos_token", "<s>"}, {"eos_token", "<e>"}, {"pad_token", "!"}};
  CHECK(tokenizer.special_spellings() == expected);
  CHECK_FALSE(tokenizer.is_control('!'));
}

}  // namespace
}  // namespace sluice::testing
