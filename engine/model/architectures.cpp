#include "engine/model/architectures.h"

#include <map>
#include <string_view>

#include "engine/error.h"

namespace sluice {
namespace {

// Also Mistral, whose window is in the config, and Qwen2, whose biases are in the checkpoint.
DecoderLayer llama_layer(WeightLoader& weights, int layer) {
  return {.mixer = std::make_unique<Attention>(weights, layer, Attention::Options{}),
          .mlp = std::make_unique<GatedMlp>(weights, layer)};
}

DecoderLayer qwen3_layer(WeightLoader& weights, int layer) {
  return {.mixer = std::make_unique<Attention>(weights, layer, Attention::Options{.head_norms = true}),
          .mlp = std::make_unique<GatedMlp>(weights, layer)};
}

}  // namespace

DecoderLayer load_layer(WeightLoader& weights, int layer) {
  static const std::map<std::string_view, DecoderLayer (*)(WeightLoader&, int)> kArchitectures{
      {"llama", llama_layer},
      {"qwen2", llama_layer},
      {"qwen3", qwen3_layer},
  };
  const auto found = kArchitectures.find(weights.config().architecture);
  if (found == kArchitectures.end())
    throw InputError("architecture '{}' is not supported", weights.config().architecture);
  return found->second(weights, layer);
}

}  // namespace sluice
