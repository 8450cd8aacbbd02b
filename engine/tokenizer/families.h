// A GGUF file does not describe how its text is cut into words. It names a family of models, in
// tokenizer.ggml.pre, and this table holds the steps that each family's own tokenizer takes.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/tokenizer/vocabulary.h"

namespace sluice {

struct Family {
  std::vector<std::string_view> names;  // the first is the one that we write
  std::vector<PreTokenizerStep> pre_tokenizer{};
  std::vector<NormalizerStep> normalizer{};
  TokenizerKind kind = TokenizerKind::byte_level_bpe;
  bool ignore_merges = false;
  bool add_bos = false;  // unless the file says
};

std::span<const Family> families();

// Throws InputError for an unknown name: a guess would give plausible but wrong tokens.
const Family& find_family(std::string_view name);

// The splits that tokenizer.json also has as steps of their own.
Split gpt2_split();
Split digit_split(bool individual);
Split punctuation_split(SplitBehavior behavior);

}  // namespace sluice
