#include "server/model_source.h"

#include <spdlog/spdlog.h>

#include <system_error>

#include "engine/model/backbone.h"
#include "engine/quantize/recipe.h"
#include "kernels/quantize/quantize.h"
#include "server/quantized_cache.h"

namespace sluice {
namespace {

// As in llama-server, a refusal is only a warning.
void lock_weights(Backend& backend) {
  try {
    backend.lock_matrices();
  } catch (const std::system_error& error) {
    spdlog::warn("{}; raise `ulimit -l`, or in Docker pass --ulimit memlock=-1", error.what());
  }
}

// Returns the checkpoint to run.
const Checkpoint& apply_quantize(const ModelSource& source, LoadedWeights& weights) {
  const FormatInfo& stored = format_info(weights.checkpoint->description().main_format);
  weights.format = stored.format;
  weights.rounding = stored.name;
  if (source.quantize == nullptr) return *weights.checkpoint;
  if (stored.block_weights > 1) {
    spdlog::info("--quantize has nothing to do: the file is already {}, and runs as it is", stored.name);
    return *weights.checkpoint;
  }
  weights.quantized = open_quantized(*weights.checkpoint, weights.path, *source.quantize, source.threads);
  weights.format = weights.quantized->description().main_format;
  weights.rounding = fmt::format("{} {}", source.quantize->name, kQuantizerVersion);
  spdlog::info("the weights are quantised from {} to {}", stored.name, source.quantize->name);
  return *weights.quantized;
}

}  // namespace

LoadedWeights load_weights(const ModelSource& source, Backend& backend) {
  LoadedWeights weights;
  weights.kv_types = source.kv_types;
  weights.path = source.hub.model.empty() ? source.path : fetch_model(source.hub);
  weights.checkpoint = open_checkpoint(weights.path);
  for (const AdapterSource& adapter : source.adapters) {
    weights.adapters.push_back(open_adapter(adapter.path, weights.checkpoint->config()));
  }

  const Checkpoint& running = apply_quantize(source, weights);
  const LoadOptions options{.adapters = weights.adapters,
                            .memory = source.memory,
                            .warn = [](std::string_view line) { spdlog::warn("{}", line); },
                            .kv_types = source.kv_types};
  if (weights.checkpoint->config().is_encoder()) {
    weights.encoder = load_bert(running, backend, options);
  } else {
    weights.model = load_model(running, backend, options);
  }
  if (source.lock) lock_weights(backend);
  return weights;
}

}  // namespace sluice
