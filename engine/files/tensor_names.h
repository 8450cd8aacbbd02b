// What each kind of file calls the tensor in each role.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/model/config.h"

namespace sluice {

enum class Naming : uint8_t { gguf, hugging_face, hugging_face_bert };

std::string tensor_name(Naming naming, TensorKey key);

// Every key that has a name, in a model of this many layers.
std::vector<TensorKey> tensor_keys(int layers);

}  // namespace sluice
