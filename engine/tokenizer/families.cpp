#include "engine/tokenizer/families.h"

#include <algorithm>

#include "engine/files/faults.h"
#include "engine/tokenizer/linear_splits.h"

namespace sluice {
namespace {

constexpr std::string_view kContraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
constexpr std::string_view kSpaces = R"(\s*[\r\n]+|\s+(?!\S)|\s+)";

// GPT-4's pattern. Its descendants differ in how they group digits and in the parts given here by default.
struct Gpt4Pattern {
  std::string_view letters = R"(\p{L}+)";
  std::string_view digits;
  std::string_view symbols = R"([^\s\p{L}\p{N}]+[\r\n]*)";
  std::string_view spaces = kSpaces;

  Split split() const {
    return {fmt::format(R"({}|[^\r\n\p{{L}}\p{{N}}]?{}|{}| ?{}|{})", kContraction, letters, digits, symbols,
                        spaces)};
  }
};

// GPT-4o's pattern, which also starts a word where lower case turns to upper.
struct Gpt4oPattern {
  std::string_view first = {};      // an alternative that is tried before the others
  std::string_view excluding = {};  // narrows the classes of letters
  bool contractions = true;
  std::string_view digits;
  std::string_view after_symbols = R"([\r\n/]*)";

  Split split() const {
    const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
    const std::string upper = fmt::format("[{}{}]", R"(\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M})", excluding);
    const std::string lower = fmt::format("[{}{}]", R"(\p{Ll}\p{Lm}\p{Lo}\p{M})", excluding);
    const std::string tail = contractions ? fmt::format("{}?", kContraction) : "";
    const std::string words = fmt::format("{0}{1}*{2}+{3}|{0}{1}+{2}*{3}", lead, upper, lower, tail);
    return {
        fmt::format(R"({}{}|{}| ?[^\s\p{{L}}\p{{N}}]+{}|{})", first, words, digits, after_symbols, kSpaces)};
  }
};

constexpr std::string_view kOneDigit = R"(\p{N})";
constexpr std::string_view kThreeDigits = R"(\p{N}{1,3})";

std::vector<Family> gpt2_families() {
  const Split words = gpt2_split();
  const Split digits = digit_split(/*individual=*/true);
  const Split numbers = digit_split(/*individual=*/false);
  const Split triples{"[0-9][0-9][0-9]"};
  return {
      {.names = {"gpt-2", "phi-2", "jais", "trillion", "granite-docling", "gigachat", "a.x-4.0", "mellum",
                 "exaone4", "roberta-bpe", "jina-es", "jina-de", "jina-v1-en", "jina-v2-es", "jina-v2-de",
                 "jina-v2-code"},
       .pre_tokenizer = {words}},
      {.names = {"mpt", "olmo", "modern-bert"}, .pre_tokenizer = {words}, .normalizer = {Compose{}}},
      {.names = {"smollm", "starcoder", "refact", "codeshell", "exaone", "minerva-7b", "mellum2"},
       .pre_tokenizer = {digits, words}},
      {.names = {"command-r"}, .pre_tokenizer = {digits, words}, .normalizer = {Compose{}}},
      {.names = {"falcon"},
       .pre_tokenizer = {punctuation_split(SplitBehavior::contiguous), words, SpellBytes{}, numbers,
                         triples}},
      {.names = {"default"}, .pre_tokenizer = {Split{R"([\p{P}$+<=>^~|]+)"}, words, numbers, triples}},
      {.names = {"chameleon"},
       .pre_tokenizer = {Split{"<sentinel:[0-9]+>"}, Split{"IMGIMG[A-I]{1,4}Z"}, Split{R"([\t\n]|    |  )"},
                         digits, punctuation_split(SplitBehavior::isolated), words},
       .add_bos = true},
  };
}

std::vector<Family> gpt4_families() {
  const Split llama3 = Gpt4Pattern{.digits = kThreeDigits}.split();
  const Split qwen2 = Gpt4Pattern{.digits = kOneDigit}.split();
  const Gpt4Pattern qwen35{
      .letters = R"([\p{L}\p{M}]+)", .digits = kOneDigit, .symbols = R"([^\s\p{L}\p{M}\p{N}]+[\r\n]*)"};
  const Gpt4Pattern seed_coder{.digits = kOneDigit, .symbols = R"([^\s\p{L}\p{N}]+)"};
  const Gpt4Pattern exaone{.letters = R"((?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+)",
                           .digits = kOneDigit,
                           .symbols = R"([^\s\p{L}\p{N}]+[\r\n/]?)"};
  const Gpt4Pattern jais2{.digits = kThreeDigits, .spaces = kSpaceCascade};
  return {
      {.names = {"llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "pixtral", "midm-2.0", "lfm2",
                 "jina-v5-nano"},
       .pre_tokenizer = {llama3},
       .ignore_merges = true,
       .add_bos = true},
      {.names = {"dbrx", "smaug-bpe", "glm4", "chatglm-bpe"}, .pre_tokenizer = {llama3}},
      {.names = {"qwen2", "deepseek-r1-qwen", "f2llmv2", "bailingmoe", "bailingmoe2", "llada-moe"},
       .pre_tokenizer = {qwen2},
       .normalizer = {Compose{}}},
      {.names = {"stablelm2", "hunyuan", "solar-open", "grok-2", "kormo", "megrez", "openpangu"},
       .pre_tokenizer = {qwen2}},
      {.names = {"qwen35"}, .pre_tokenizer = {qwen35.split()}, .normalizer = {Compose{}}},
      {.names = {"seed-coder"}, .pre_tokenizer = {seed_coder.split()}, .normalizer = {Compose{}}},
      {.names = {"exaone-moe"}, .pre_tokenizer = {exaone.split()}},
      {.names = {"jais-2"}, .pre_tokenizer = {jais2.split()}},
      {.names = {"laguna"},
       .pre_tokenizer = {Split{R"((?:\r?\n)+(?!\r?\n))", SplitBehavior::merged_with_next}, qwen2}},
      {.names = {"minicpm5"},
       .pre_tokenizer = {Split{R"(\p{N}{1,3})"}, Gpt4Pattern{.digits = R"(\p{N}+)"}.split()},
       .ignore_merges = true},
  };
}

std::vector<Family> gpt4o_families() {
  const Split gpt4o = Gpt4oPattern{.digits = kThreeDigits}.split();
  const Gpt4oPattern kimi{.first = R"([\p{Han}]+|)",
                          .excluding = R"(&&[^\p{Han}])",
                          .digits = kThreeDigits,
                          .after_symbols = R"([\r\n]*)"};
  const Split east_asian{
      R"([\uAC00-\uD7A3\u3131-\u318E]+|[\uFF01\u2026\u201C\u201D\u2018\u2019\u2014\uFF1A\uFF1B\uFF0C)"
      R"(\u3001-\u303F\uFE30-\uFE4F]+|[\u3105-\u312F]+|[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+)"};
  return {
      {.names = {"gpt-4o", "llama4", "kanana2", "talkie"}, .pre_tokenizer = {gpt4o}},
      {.names = {"minimax-m2"}, .pre_tokenizer = {gpt4o}, .normalizer = {Compose{}}},
      {.names = {"granite-embed-multi-97m"}, .pre_tokenizer = {gpt4o}, .ignore_merges = true},
      {.names = {"tiny_aya", "cohere2moe", "cohere2_moe"},
       .pre_tokenizer = {Split{R"(\d{1,3}(?=(?:\d{3})*\b))"}, gpt4o}},
      {.names = {"tekken"},
       .pre_tokenizer = {Gpt4oPattern{.contractions = false, .digits = kOneDigit}.split()},
       .ignore_merges = true,
       .add_bos = true},
      {.names = {"youtu"},
       .pre_tokenizer = {east_asian, Gpt4oPattern{.digits = kOneDigit}.split()},
       .ignore_merges = true},
      {.names = {"kimi-k2"}, .pre_tokenizer = {kimi.split()}, .ignore_merges = true},
  };
}

// Ranges of characters are written as escapes, since an editor that normalises text would change some.
std::vector<Family> deepseek_families() {
  const Split line_ends{R"([\r\n])"};
  const Split cjk{R"([\u4E00-\u9FA5\u0800-\u4E00\uAC00-\uD7FF]+)"};
  const Split cased_words{
      R"(\s?[A-Za-z\u00B5\u00C0-\u00D6\u00D8-\u00F6\u00F8-\u01BA\u01BC-\u01BF\u01C4-\u0293\u0295-\u02AF)"
      R"(\u0370-\u0373\u0376\u0377\u037B-\u037D\u037F\u0386\u0388-\u038A\u038C\u038E-\u03A1)"
      R"(\u03A3-\u03F5\u03F7-\u0481\u048A-\u052F\u0531-\u0556\u10A0-\u10C5\u13A0-\u13F5\u13F8-\u13FD)"
      R"(\u1C90-\u1CBA\u1CBD-\u1CBF\u1D00-\u1D2B\u1D6B-\u1D77\u1D79-\u1D9A\u1E00-\u1F15\u1F18-\u1F1D)"
      R"(\u1F20-\u1F45\u1F48-\u1F4D\u1F50-\u1F57\u1F59\u1F5B\u1F5D\u1F5F-\u1F7D\u1F80-\u1FB4)"
      R"(\u1FB6-\u1FBC\u1FBE\u1FC2-\u1FC4\u1FC6-\u1FCC\u1FD0-\u1FD3\u1FD6-\u1FDB\u1FE0-\u1FEC)"
      R"(\u1FF2-\u1FF4\u1FF6-\u1FFC\u2102\u2107\u210A-\u2113\u2115\u2119-\u211D\u2124\u2126\u2128)"
      R"(\u212A-\u212D\u212F-\u2134\u2139\u213C-\u213F\u2145-\u2149\u214E\u2183\u2184\u2C00-\u2C7B)"
      R"(\u2C7E-\u2CE4\u2CEB-\u2CEE\u2CF2\u2CF3\uA640-\uA66D\uA680-\uA69B\uA722-\uA76F\uA771-\uA787)"
      R"(\uA78B-\uA78E\uAB70-\uABBF\uFB00-\uFB06\uFB13-\uFB17\uFF21-\uFF3A\uFF41-\uFF5A)"
      R"(\x{10400}-\x{1044F}\x{104B0}-\x{104D3}\x{104D8}-\x{104FB}\x{10C80}-\x{10CB2})"
      R"(\x{10CC0}-\x{10CF2}\x{118A0}-\x{118DF}\x{1E900}-\x{1E943}]+)"};
  const Split punctuation{R"(\s?[!-/:-~\uFF01-\uFF0F\uFF1A-\uFF5E\u2018-\u201F\u3000-\u3002]+)"};
  const Split chinese_and_japanese{R"([\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+)"};
  const Split asian_scripts{
      R"([\u4E00-\u9FFF\u3400-\u4DBF\u8C48-\uFAFF\u3040-\u309F\u30A0-\u30FF\uFF65-\uFF9F\u2F00-\u2FDF)"
      R"(\u0E40-\u0E7F\u0E80-\u0EFF\u1780-\u17FF\u1000-\u109F\uAA60-\uAA7F\uA9E0-\uA9FF\uAC00-\uD7AF)"
      R"(\u1100-\u11FF]+)"};
  const Split version3{
      R"([!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|)" +
      std::string(kSpaces)};
  const Split digits = digit_split(/*individual=*/true);
  const Split numbers = digit_split(/*individual=*/false);
  return {
      {.names = {"deepseek-llm"},
       .pre_tokenizer = {line_ends, cased_words, punctuation, Split{R"(\s+$)"}, cjk, digits}},
      {.names = {"deepseek-coder"},
       .pre_tokenizer = {line_ends, Split{R"(\s?\p{L}+)"}, Split{R"(\s?\p{P}+)"}, cjk, digits}},
      {.names = {"deepseek-v3", "hunyuan-dense", "joyai-llm"},
       .pre_tokenizer = {Split{R"(\p{N}{1,3})"}, chinese_and_japanese, version3}},
      {.names = {"afmoe"},
       .pre_tokenizer = {numbers, Split{R"(\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510})"},
                         Split{R"(\A\p{Nd}{1,2}(?=\p{Nd}{3}+\z))"}, Split{R"(\A\p{Nd}{3}|\G\p{Nd}{3})"},
                         asian_scripts, version3}},
  };
}

std::vector<Family> other_families() {
  const Split bloom{" ?[^(\\s|[.,!?…。，、।۔،])]+"};
  const Replace mark_spaces{" ", std::string(kSpaceMark)};
  constexpr TokenizerKind kFromCharacters = TokenizerKind::sentence_piece;
  return {
      {.names = {"bloom", "poro-chat", "gpt3-finnish"}, .pre_tokenizer = {bloom}},
      {.names = {"viking"}, .pre_tokenizer = {bloom, digit_split(/*individual=*/true)}},
      {.names = {"superbpe"},
       .pre_tokenizer = {digit_split(/*individual=*/false), Split{R"((?=(\d{3})+(?!\d)))"}}},
      {.names = {"gemma4", "granite-embed-multi-311m"},
       .normalizer = {mark_spaces},
       .kind = kFromCharacters,
       .add_bos = true},
      {.names = {"sarvam-moe"}, .normalizer = {mark_spaces}, .kind = kFromCharacters},
      {.names = {"whitespace"},
       .pre_tokenizer = {Split{R"(\s+)", SplitBehavior::removed}},
       .kind = kFromCharacters},
  };
}

}  // namespace

std::span<const Family> families() {
  static const std::vector<Family> table = [] {
    std::vector<Family> all;
    for (const auto group :
         {gpt2_families, gpt4_families, gpt4o_families, deepseek_families, other_families}) {
      std::ranges::move(group(), std::back_inserter(all));
    }
    return all;
  }();
  return table;
}

const Family& find_family(std::string_view name) {
  for (const Family& family : families()) {
    if (std::ranges::count(family.names, name) > 0) return family;
  }
  throw InputError("the pre-tokenizer {} (tokenizer.ggml.pre) is not supported", excerpt(name));
}

Split gpt2_split() {
  return {R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)"};
}

Split digit_split(bool individual) { return {individual ? R"(\p{N})" : R"(\p{N}+)"}; }

Split punctuation_split(SplitBehavior behavior) { return {R"([\p{P}!-/:-@\[-`{-~])", behavior}; }

}  // namespace sluice
