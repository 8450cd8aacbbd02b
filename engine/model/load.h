// Builds a checkpoint's model on a back end.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "backends/backend.h"
#include "engine/files/adapter.h"
#include "engine/files/checkpoint.h"
#include "engine/model/model.h"

namespace sluice {

struct LoadOptions {
  // Format::q8_0 quantises the matrices that are in full precision and whose rows are a multiple of
  // 32 weights. All others run as they are.
  std::optional<Format> quantize = {};
  std::span<const Adapter> adapters = {};  // each row of a pass chooses among these
};

// The model keeps its own copy of the weights, and needs the back end for as long as it lives.
// Throws InputError if they do not fit in memory, or if a tensor is missing, misshapen or of no use.
std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, Backend& backend,
                                  const LoadOptions& options = {});

}  // namespace sluice
