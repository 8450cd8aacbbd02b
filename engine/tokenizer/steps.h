// The steps that prepare text for merging, as plain data. They mean what their namesakes in Hugging Face's
// tokenizer.json mean.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace sluice {

// U+2581, SentencePiece's spelling of a space.
inline constexpr std::string_view kSpaceMark = "▁";

// Unicode normalisation form C.
struct Compose {};

struct Prepend {
  std::string text;
};

struct Replace {
  std::string from;
  std::string to;
};

struct BertNormalize {
  bool clean = true;  // drop control characters, and turn white space into spaces
  bool isolate_ideographs = true;
  bool strip_accents = true;
  bool lowercase = true;
};

using NormalizerStep = std::variant<Compose, Prepend, Replace, BertNormalize>;

// What becomes of each match of a split's pattern.
enum class SplitBehavior : uint8_t { isolated, removed, merged_with_previous, merged_with_next, contiguous };

struct Split {
  std::string pattern;  // in Oniguruma's syntax, which is what models publish
  SplitBehavior behavior = SplitBehavior::isolated;
  bool invert = false;  // the text between matches counts as the matches
};

enum class SpacePrefix : uint8_t { never, first_word, every_word };

// Respells each space as `mark`, and puts one before a word that starts with none.
struct MarkSpaces {
  std::string mark;
  SpacePrefix prefix = SpacePrefix::every_word;
};

// Later splits see each byte as a character of GPT-2's alphabet, and so may cut inside a real character.
struct SpellBytes {};

using PreTokenizerStep = std::variant<Split, MarkSpaces, SpellBytes>;

}  // namespace sluice
