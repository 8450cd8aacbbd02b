// Builds a checkpoint's model on a back end.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "backends/backend.h"
#include "engine/files/adapter.h"
#include "engine/files/checkpoint.h"
#include "engine/model/model.h"

namespace sluice {

struct MemoryOptions {
  bool mapping = true;     // weights that do not fit beside the cache may be left in the file
  int context_tokens = 0;  // the cache to leave room for; 0 for a modest one
};

struct LoadOptions {
  std::span<const Adapter> adapters = {};  // each row of a pass chooses among these
  MemoryOptions memory = {};
  std::function<void(std::string_view)> warn = [](std::string_view) {};  // hears that memory is short
  KvTypes kv_types = {};
};

// The model needs the checkpoint and the back end for as long as it lives. Throws InputError if a tensor
// is missing, misshapen or of no use, or if the weights may not be left in the file and do not fit.
std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, Backend& backend,
                                  const LoadOptions& options = {});

}  // namespace sluice
