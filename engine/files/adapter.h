// A LoRA adapter on disk, as a GGUF file or a PEFT folder.
//
// Whatever would change the model's results and is not implemented is refused by name.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "engine/model/config.h"
#include "kernels/format.h"

namespace sluice {

// Adds scale * up * down to one matrix of the model.
struct AdapterPair {
  TensorView down;  // [rank, inputs]
  TensorView up;    // [outputs, rank]
  float scale = 1;
};

struct Adapter {
  std::filesystem::path path{};
  std::map<std::pair<Role, int>, AdapterPair> pairs{};  // by role and layer
  bool adjacent_pairs = false;  // how the rows of queries and keys are ordered: see RopeConfig
  std::string task_name{};      // these two are for clients to read
  std::string prompt_prefix{};
  std::shared_ptr<const void> storage{};  // keeps the views valid
};

// The shapes are the file's: the caller holds them to the model's. Throws InputError.
Adapter open_adapter(const std::filesystem::path& path, const ModelConfig& model);

}  // namespace sluice
