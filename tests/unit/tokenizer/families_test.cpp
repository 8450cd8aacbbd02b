#include "engine/tokenizer/families.h"

#include <filesystem>
#include <set>
#include <sstream>

#include "engine/error.h"
#include "engine/files/gguf.h"
#include "engine/files/text_file.h"
#include "engine/tokenizer/load.h"
#include "engine/tokenizer/pre_tokenizer.h"
#include "tests/unit/support/catch.h"
#include "tests/unit/tokenizer/vocabularies.h"

namespace sluice::testing {
namespace {

Pieces words(std::span<const PreTokenizerStep> steps, std::string_view text) {
  Pieces result;
  PreTokenizer(steps).split(text, true, [&](std::string_view word) { result.emplace_back(word); });
  return result;
}

Pieces words(std::string_view family, std::string_view text) {
  return words(find_family(family).pre_tokenizer, text);
}

// The families that neither change nor drop text.
std::vector<const Family*> lossless_families() {
  std::vector<const Family*> result;
  for (const Family& family : families()) {
    if (family.kind == TokenizerKind::byte_level_bpe) result.push_back(&family);
  }
  return result;
}

TEST_CASE("published vocabularies give their published ids, and decode to the same text") {
  const std::string name =
      GENERATE("bert-bge", "deepseek-coder", "falcon", "gpt-2", "llama-spm", "mpt", "phi-3", "starcoder");
  const std::string path = SLUICE_SOURCE_DIR "/../shared/data/vocab/ggml-vocab-" + name + ".gguf";
  if (!std::filesystem::exists(path)) {
    WARN("skipped: " << path << " is absent");
    return;
  }
  const Tokenizer tokenizer = load_tokenizer(GgufFile(path));
  const std::string texts = read_text_file(path + ".inp");
  std::istringstream answers(read_text_file(path + ".out"));
  constexpr std::string_view kSeparator = "\n__ggml_vocab_test__\n";

  size_t begin = 0;
  for (std::string line; std::getline(answers, line);) {
    const std::string text = texts.substr(begin, texts.find(kSeparator, begin) - begin);
    begin += text.size() + kSeparator.size();
    std::istringstream numbers(line);
    const std::vector<Token> expected{std::istream_iterator<Token>(numbers), {}};
    CAPTURE(name, text);
    CHECK(tokenizer.encode(text, {.parse_special = false}) == expected);
    if (tokenizer.kind() != TokenizerKind::word_piece) CHECK(tokenizer.decode(expected) == text);
  }
  CHECK(begin == texts.size());
}

TEST_CASE("each name belongs to one family, whose patterns compile") {
  std::set<std::string_view> names;
  for (const Family& family : families()) {
    CAPTURE(family.names[0]);
    CHECK_NOTHROW(PreTokenizer(family.pre_tokenizer));
    for (const std::string_view name : family.names) CHECK(names.insert(name).second);
  }
  CHECK_THROWS_WITH(find_family("llama-9"),
                    R"(the pre-tokenizer "llama-9" (tokenizer.ggml.pre) is not supported)");
}

TEST_CASE("families cut text in their own ways") {
  CHECK(words("gpt-2", "I'M 12345  ok") == Pieces{"I", "'", "M", " 12345", " ", " ok"});
  CHECK(words("llama3", "I'M 12345") == Pieces{"I", "'M", " ", "123", "45"});
  CHECK(words("afmoe", "1234567 x") == Pieces{"1", "234", "567", " x"});
  CHECK(words("superbpe", "of the 12345") == Pieces{"of the ", "12", "345"});
  CHECK(words("exaone-moe", "of the 12") == Pieces{"of the", " ", "1", "2"});
  CHECK(words("deepseek-llm", "héllo  ") == Pieces{"h", "é", "llo", "  "});
  CHECK(words("whitespace", " a \n b") == Pieces{"a", "b"});
}

TEST_CASE("a pattern that cannot be run is refused") {
  for (const char* pattern : {"(", "[a", "a\\", "[a[^b]]", R"(\p{Nonsense})", R"(\p{L)"}) {
    CAPTURE(pattern);
    CHECK_THROWS_AS(Pattern(pattern), InputError);
  }
}

TEST_CASE("any bytes survive a round trip, in every family") {
  const Pieces parts{"a",       "Z",    "'s",   " ",    "  ",       "\n",           "\r\n",
                     "7",       "1234", "!",    "é",    "你",       "🙂",           "½",
                     {'\0'},    "\xFF", "\xC3", "\x80", "\xE4\xBD", "\xED\xA0\x80", "\xF4\x90\x80\x80",
                     "\xC0\xAF"};
  std::vector<Vocabulary> vocabularies{scored_vocabulary({{"a", 0}, {"▁a", 0}})};
  for (const Family* family : lossless_families()) {
    vocabularies.push_back(byte_vocabulary({{" ", " "}, {"\xC3", "\xA9"}}));
    vocabularies.back().pre_tokenizer = family->pre_tokenizer;
    vocabularies.back().normalizer = family->normalizer;
  }
  std::mt19937 random(5);
  for (const Vocabulary& vocabulary : vocabularies) {
    const Tokenizer tokenizer(vocabulary);
    for (int round = 0; round < 200; ++round) {
      const std::string text = random_text(random, parts, 20);
      REQUIRE(tokenizer.decode(tokenizer.encode(text)) == text);
    }
  }
}

TEST_CASE("composition joins what Unicode joins, and keeps the rest") {
  Vocabulary vocabulary = byte_vocabulary();
  vocabulary.normalizer = {Compose{}};
  const Tokenizer tokenizer(vocabulary);
  CHECK(tokenizer.decode(tokenizer.encode("e\u0301 \uAC00\u11A8 \u212B")) == "\u00E9 \uAC01 \u00C5");
  for (const std::string text : {"\uAC00\u11A7", "e\xFF\u0301", "\uFB01"}) {
    CHECK(tokenizer.decode(tokenizer.encode(text)) == text);
  }
}

// At these sizes a quadratic search would not finish, and PCRE2's default stack would overflow.
TEST_CASE("long runs are split whole, in every family") {
  for (const char* part : {"a", "A", " ", "7", "\n", "<", "\xFF", "a\xFF"}) {
    const std::string text = repeated(part, 300'000) + "\x01";
    for (const Family* family : lossless_families()) {
      size_t size = 0;
      PreTokenizer(family->pre_tokenizer).split(text, true, [&](std::string_view word) {
        size += word.size();
      });
      CAPTURE(family->names[0], part);
      CHECK(size == text.size());
    }
  }
}

TEST_CASE("a word of a million bytes is merged, and as many marks are put in order") {
  Vocabulary vocabulary = byte_vocabulary({{"a", "a"}, {"aa", "aa"}});
  vocabulary.normalizer = {Compose{}};
  const Tokenizer tokenizer(vocabulary);
  CHECK((tokenizer.encode(repeated("a", 1'000'000)) == std::vector<Token>(250'000, 257)));

  const std::string ordered = "q" + repeated("\u0323", 250'000) + repeated("\u0307", 250'000);
  CHECK((tokenizer.decode(tokenizer.encode("q" + repeated("\u0307\u0323", 250'000))) == ordered));
}

}  // namespace
}  // namespace sluice::testing
