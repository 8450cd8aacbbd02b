// `sluice quantize`: writes a model as a quantised GGUF file, and prints the error of each matrix.
#pragma once

#include <filesystem>

#include "server/model_source.h"

namespace sluice {

struct QuantizeOptions {
  std::filesystem::path output;
  bool allow_requantize = false;
};

// `source.quantize` says to what. Throws InputError.
void run_quantize(const ModelSource& source, const QuantizeOptions& options);

}  // namespace sluice
