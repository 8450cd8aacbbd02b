// A model's config from GGUF metadata, read as llama.cpp reads it.
#pragma once

#include "engine/files/gguf.h"
#include "engine/model/config.h"

namespace sluice {

inline constexpr std::string_view kRopeDivisorsName = "rope_freqs.weight";

// `tensors` are those of the whole model. The one that is really config, RoPE's divisors, is taken out.
// Throws InputError.
ModelConfig read_gguf_config(const GgufFile& file, NamedTensors& tensors);

}  // namespace sluice
