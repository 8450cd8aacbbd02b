// Reads Hugging Face's tokenizer.json. A part that we cannot run exactly is refused by name.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "engine/tokenizer/tokenizer_json_parser.h"

namespace sluice {

// The functions here throw InputError, or nlohmann::json::exception for a document of the wrong shape.

// BOS and EOS are set only if the post-processor adds them.
Vocabulary parse_tokenizer_json(std::string_view text);

// Sets the kind, the steps and what decoding strips, from the document's normalizer, pre_tokenizer,
// post_processor and decoder.
void read_steps(const nlohmann::json& document, Vocabulary& vocabulary);

// An added token, which tokenizer.json and tokenizer_config.json describe alike.
TokenEntry read_added_token(const nlohmann::json& description);

}  // namespace sluice
