// What each kind of file calls the tensor in each role, and which tensors a model may have.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/model/config.h"

namespace sluice {

enum class Naming : uint8_t { gguf, hugging_face };

std::string tensor_name(Naming naming, TensorKey key);

// Every tensor that the model uses if it is there.
std::vector<TensorKey> usable_tensors(const ModelConfig& config);

}  // namespace sluice
