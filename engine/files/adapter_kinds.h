// What both kinds of adapter share: pairs of tensors, named after the module that they adapt.
#pragma once

#include <string>
#include <vector>

#include "engine/files/adapter.h"
#include "engine/files/named_tensors.h"
#include "engine/files/tensor_names.h"

namespace sluice {

// A tensor's name is the prefix, its module's name, and one of the two endings.
struct AdapterNaming {
  std::string prefix{};
  Naming modules = Naming::gguf;
  std::string down;
  std::string up;
};

struct NamedPair {
  std::string module;  // "model.layers.0.self_attn.q_proj"
  TensorKey key;
  AdapterPair pair;  // not yet scaled
};

// Throws InputError, naming the tensor, unless each is half of a pair for one of the model's projections.
std::vector<NamedPair> find_pairs(NamedTensors tensors, const AdapterNaming& naming,
                                  const ModelConfig& model);

Adapter open_peft_adapter(const std::filesystem::path& folder, const ModelConfig& model);

}  // namespace sluice
