// Reads a model's tokenizer. What we cannot run exactly is refused by name with an InputError.
#pragma once

#include <filesystem>

#include "engine/tokenizer/tokenizer.h"

namespace sluice {

class GgufFile;

Tokenizer load_tokenizer(const GgufFile& file);

// From a Hugging Face folder: tokenizer.json and, where present, tokenizer_config.json,
// special_tokens_map.json, generation_config.json, config.json and sentence_bert_config.json.
Tokenizer load_tokenizer(const std::filesystem::path& folder);
// What that tokenizer is made from, not yet checked.
Vocabulary read_vocabulary(const std::filesystem::path& folder);

}  // namespace sluice
