#include "server/model_source.h"

#include <spdlog/spdlog.h>

#include <system_error>

#include "engine/model/backbone.h"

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

}  // namespace

LoadedWeights load_weights(const ModelSource& source, Backend& backend) {
  LoadedWeights weights;
  weights.kv_types = source.kv_types;
  weights.path = source.hub.model.empty() ? source.path : fetch_model(source.hub);
  weights.checkpoint = open_checkpoint(weights.path);
  for (const AdapterSource& adapter : source.adapters) {
    weights.adapters.push_back(open_adapter(adapter.path, weights.checkpoint->config()));
  }

  const FormatInfo& stored = format_info(weights.checkpoint->description().main_format);
  const bool full_precision = stored.block_weights == 1;
  const std::optional<Format> quantize = full_precision ? source.quantize : std::nullopt;
  weights.format = quantize.value_or(stored.format);
  const LoadOptions options{.quantize = quantize,
                            .adapters = weights.adapters,
                            .memory = source.memory,
                            .warn = [](std::string_view line) { spdlog::warn("{}", line); },
                            .kv_types = source.kv_types};
  if (weights.checkpoint->config().is_encoder()) {
    weights.encoder = load_bert(*weights.checkpoint, backend, options);
  } else {
    weights.model = load_model(*weights.checkpoint, backend, options);
  }
  if (source.lock) lock_weights(backend);

  if (quantize) {
    spdlog::info("quantised the weights from {} to {}", stored.name, format_info(*quantize).name);
  } else if (source.quantize) {
    spdlog::info("--quantize has nothing to do: the file is already {}, and runs as it is", stored.name);
  }
  return weights;
}

}  // namespace sluice
