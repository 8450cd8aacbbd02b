#pragma once

#include <cstdint>

namespace sluice {

// An index into the model's vocabulary.
using Token = int32_t;

}  // namespace sluice
