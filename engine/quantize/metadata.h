// All that a GGUF file says besides its weights, from either kind of checkpoint.
//
// What GGUF cannot express, and would change the model's results, is refused by name with an InputError.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/files/checkpoint.h"
#include "engine/files/gguf_writer.h"
#include "engine/quantize/recipe.h"
#include "engine/tokenizer/vocabulary.h"

namespace sluice {

struct Metadata {
  GgufWriter writer;                 // with every key, and no tensor yet
  std::vector<float> rope_divisors;  // which are stored as a tensor; empty if there are none
};

// `checkpoint` was opened from `path`. `name` is for a model that has none of its own.
Metadata describe_model(const Checkpoint& checkpoint, const std::filesystem::path& path,
                        const std::string& name, const Recipe& recipe);

// Sets the keys tokenizer.ggml.*, for a model with `size` rows of embeddings.
void describe_tokenizer(Vocabulary vocabulary, int size, GgufWriter& writer);

}  // namespace sluice
