// A model's config from a Hugging Face config.json, read as transformers 4 or 5 reads it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "engine/model/config.h"

namespace sluice {

// Throws InputError.
ModelConfig read_folder_config(const nlohmann::json& json);

// What RoPE's frequencies were made from, in a config that has been read without an error.
struct RopeOrigin {
  float theta;
  std::optional<float> linear_factor;
};

RopeOrigin read_rope_origin(const nlohmann::json& json);

}  // namespace sluice
