#include <algorithm>
#include <future>

#include "tests/unit/support/catch.h"
#include "tests/unit/tokenizer/vocabularies.h"

namespace sluice::testing {
namespace {

// Byte-pair encoding as it is defined: one merge at a time, the best-ranked and then the leftmost.
Pieces merge_slowly(std::string_view text, const std::vector<Merge>& merges) {
  Pieces parts;
  for (const char byte : text) parts.emplace_back(1, byte);
  for (size_t rank = 0; rank < merges.size();) {
    const auto left =
        std::ranges::adjacent_find(parts, [&](const std::string& first, const std::string& second) {
          return first == merges[rank].left && second == merges[rank].right;
        });
    if (left == parts.end()) {
      ++rank;
      continue;
    }
    *left += left[1];
    parts.erase(left + 1);
    rank = 0;
  }
  return parts;
}

std::vector<Merge> random_merges(std::mt19937& random) {
  Pieces known{"a", "b", "c"};
  std::vector<Merge> merges;
  while (merges.size() < 20) {
    const Merge merge{known[random() % known.size()], known[random() % 3]};
    if (std::ranges::count(known, merge.left + merge.right) > 0) continue;
    known.push_back(merge.left + merge.right);
    merges.push_back(merge);
  }
  std::shuffle(merges.begin(), merges.end(), random);
  return merges;
}

TEST_CASE("merging agrees with its definition, on words met once or again") {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    const std::vector<Merge> merges = random_merges(random);
    const Tokenizer tokenizer(byte_vocabulary(merges));
    for (int sample = 0; sample < 100; ++sample) {
      const std::string text = random_text(random, {"a", "b", "c"}, sample % 2 == 0 ? 4 : 40);
      REQUIRE(pieces(tokenizer, text) == merge_slowly(text, merges));
    }
  }
}

TEST_CASE("a word that spells a token becomes it only if merging reaches it, or merges are ignored") {
  Vocabulary vocabulary = byte_vocabulary({{"b", "c"}, {"a", "b"}, {"ab", "c"}});
  CHECK(pieces(Tokenizer(vocabulary), "abc") == Pieces{"a", "bc"});
  vocabulary.ignore_merges = true;
  CHECK(pieces(Tokenizer(vocabulary), "abc") == Pieces{"abc"});
}

TEST_CASE("SentencePiece merges the highest score first, and the leftmost of equals") {
  const Tokenizer tokenizer(scored_vocabulary(
      {{"a", 0}, {"b", 0}, {"c", 0}, {"ab", -2}, {"bc", -1}, {"aa", -3}, {"c▁a", -5}, {"▁a", -4}}));
  CHECK(pieces(tokenizer, "abc") == Pieces{" a", "bc"});
  CHECK(pieces(tokenizer, "aaa") == Pieces{" ", "aa", "a"});
  CHECK(pieces(tokenizer, "c a") == Pieces{" ", "c a"});
}

TEST_CASE("SentencePiece spells a character that it lacks in bytes, or else as unknown") {
  Vocabulary vocabulary = scored_vocabulary({{"a", 0}});
  CHECK(pieces(Tokenizer(vocabulary), "aé\xFF") == Pieces{" ", "a", "\xC3", "\xA9", "\xFF"});
  vocabulary.tokens[0xA9].type = TokenType::unused;
  vocabulary.unknown = add_token(vocabulary, {"<unk>", TokenType::control});
  CHECK(pieces(Tokenizer(vocabulary), "ééaé") == Pieces{" ", "<unk>", "a", "<unk>"});
}

TEST_CASE("decoding drops only the space that SentencePiece put first") {
  const Tokenizer tokenizer(scored_vocabulary({{"a", 0}, {"▁a", 0}}));
  CHECK(tokenizer.decode(tokenizer.encode("a a")) == "a a");
  CHECK(tokenizer.decode(tokenizer.encode("  a")) == "  a");
  CHECK(tokenizer.decode(tokenizer.encode("a", {.add_special = true})) == "<s> a");
  CHECK(tokenizer.encode("").empty());
}

TEST_CASE("an id outside the vocabulary has no piece, and cannot be decoded") {
  const Tokenizer tokenizer(byte_vocabulary());
  for (const Token token : {-1, 256}) {
    CHECK(tokenizer.piece(token).empty());
    CHECK_FALSE(tokenizer.is_control(token));
    CHECK_THROWS_WITH(tokenizer.decode(std::vector{token}),
                      "token " + std::to_string(token) + " is outside the vocabulary of 256 tokens");
  }
}

TEST_CASE("a vocabulary that contradicts itself is refused") {
  Vocabulary vocabulary = byte_vocabulary();
  SECTION("by a role") {
    vocabulary.eos = 256;
    CHECK_THROWS_WITH(Tokenizer(vocabulary),
                      "the tokenizer's eos_token is 256, outside its vocabulary of 256 tokens");
  }
  SECTION("by a merge") {
    vocabulary.merges = {Merge{"a", "b"}};
    CHECK_THROWS_WITH(Tokenizer(vocabulary),
                      R"(merge 0 of "a" and "b" needs a token that the vocabulary lacks)");
  }
  SECTION("by a byte token") {
    add_token(vocabulary, {"<0xZZ>", TokenType::byte});
    CHECK_THROWS_WITH(Tokenizer(vocabulary), R"(the byte token "<0xZZ>" is not spelled like "<0x0A>")");
  }
}

TEST_CASE("threads that share a tokenizer get the ids that one alone gets") {
  std::mt19937 random(2);
  Vocabulary vocabulary = byte_vocabulary(random_merges(random));
  vocabulary.pre_tokenizer = {Split{" "}};
  const std::string text = random_text(random, {"a", "b", "c", " "}, 100'000);
  const std::vector<Token> expected = Tokenizer(vocabulary).encode(text);

  const Tokenizer shared(vocabulary);
  std::array<std::future<std::vector<Token>>, 4> results;
  for (auto& result : results) result = std::async(std::launch::async, [&] { return shared.encode(text); });
  for (auto& result : results) CHECK((result.get() == expected));
}

}  // namespace
}  // namespace sluice::testing
