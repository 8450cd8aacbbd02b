// Which format each tensor gets in a file that is called Q4_K_M, or the like. The mixes are those that
// llama-quantize makes without an importance matrix, so a name means the same size from either tool.
#pragma once

#include <cstdint>
#include <string_view>

#include "engine/files/checkpoint.h"

namespace sluice {

struct Recipe {
  std::string_view name;
  Format format;       // of most matrices
  uint32_t file_type;  // GGUF's number for the name
};

// By its name in upper or lower case. Throws InputError.
const Recipe& find_recipe(std::string_view name);

// For a tensor that the checkpoint has.
Format choose_format(const Recipe& recipe, const Checkpoint& checkpoint, TensorKey key);

}  // namespace sluice
