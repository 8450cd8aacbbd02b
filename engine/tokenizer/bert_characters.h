// What BERT's normaliser makes of each character, as the `tokenizers` package has it.
#pragma once

#include <cstdint>
#include <string>

#include "engine/tokenizer/steps.h"

namespace sluice {

// Appends nothing, the character, or what takes its place.
void append_normalized(const BertNormalize& step, int32_t code, std::string& text);

}  // namespace sluice
