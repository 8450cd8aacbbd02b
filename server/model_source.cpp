#include "server/model_source.h"

#include <spdlog/spdlog.h>

#include "engine/model/backbone.h"
#include "engine/model/load.h"

namespace sluice {

LoadedWeights load_weights(const ModelSource& source, Backend& backend) {
  LoadedWeights weights;
  weights.path = source.hub.model.empty() ? source.path : fetch_model(source.hub);
  weights.checkpoint = open_checkpoint(weights.path);
  for (const AdapterSource& adapter : source.adapters) {
    weights.adapters.push_back(open_adapter(adapter.path, weights.checkpoint->config()));
  }

  const FormatInfo& stored = format_info(weights.checkpoint->description().main_format);
  const bool full_precision = stored.block_weights == 1;
  const std::optional<Format> quantize = full_precision ? source.quantize : std::nullopt;
  weights.format = quantize.value_or(stored.format);
  if (weights.checkpoint->config().is_encoder()) {
    weights.encoder = load_bert(*weights.checkpoint, backend, {.quantize = quantize});
  } else {
    weights.model =
        load_model(*weights.checkpoint, backend, {.quantize = quantize, .adapters = weights.adapters});
  }

  if (quantize) {
    spdlog::info("quantised the weights from {} to {}", stored.name, format_info(*quantize).name);
  } else if (source.quantize) {
    spdlog::info("--quantize has nothing to do: the file is already {}, and runs as it is", stored.name);
  }
  return weights;
}

}  // namespace sluice
