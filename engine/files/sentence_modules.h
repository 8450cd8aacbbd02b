// What sentence-transformers' files in a Hugging Face folder say about how the model embeds a text.
#pragma once

#include <filesystem>

#include "engine/model/config.h"

namespace sluice {

// Sets the pooling and the truncated length, where the folder gives them. Throws InputError, also for a
// module or a kind of pooling that is not implemented.
void read_sentence_modules(const std::filesystem::path& folder, ModelConfig& config);

}  // namespace sluice
