#include "server/served_embedder.h"

#include <algorithm>

#include "backends/host.h"

namespace sluice {
namespace {

int longest_input(const ModelConfig& config, const ServingOptions& options, const Backend& backend) {
  if (options.context_tokens > 0) return std::min(options.context_tokens, config.trained_context);
  return default_pool_tokens(config.trained_context, pooled_model_page_bytes(config, backend),
                             available_memory());
}

}  // namespace

ServedEmbedder::ServedEmbedder(const LoadedWeights& weights, const ServingOptions& options, Backend& backend)
    : pooling(options.pooling.value_or(weights.checkpoint->config().pooling.value_or(Pooling::last))),
      embedder(make_pooled_model(weights.backbone(), weights.checkpoint->config(), pooling, backend)) {
  const ModelConfig& config = weights.checkpoint->config();
  width = config.width;
  context_tokens = longest_input(config, options, backend);
  truncated_tokens =
      config.truncated_length > 0 ? std::min(config.truncated_length, context_tokens) : context_tokens;
  if (pooling == Pooling::rank) rerank_prompt = weights.checkpoint->chat_templates().rerank;
}

}  // namespace sluice
