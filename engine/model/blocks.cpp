#include "engine/model/blocks.h"

namespace sluice {

Workspace::Workspace(const ModelConfig& config, Backend& backend, int capacity)
    : capacity(capacity),
      residual(backend.make_buffer(capacity, config.width)),
      angles(backend.make_buffer(capacity, 2 * static_cast<int>(config.rope.frequencies.size()))),
      queries(backend.make_buffer(capacity, config.heads * config.head_size)),
      keys(backend.make_buffer(capacity, config.kv_heads * config.head_size)),
      values(backend.make_buffer(capacity, config.kv_heads * config.head_size)),
      attended(backend.make_buffer(capacity, config.heads * config.head_size)),
      hidden(backend.make_buffer(capacity, config.mlp_width)) {}

Attention::Attention(WeightLoader& weights, int layer, Options options)
    : layer_(layer),
      window_(weights.config().windows[layer]),
      adjacent_pairs_(weights.config().rope.adjacent_pairs) {
  const ModelConfig& config = weights.config();
  norm_ = weights.norm(Role::attention_norm, layer, config.width);
  query_ = weights.linear(Role::query, layer, config.heads * config.head_size, config.width);
  key_ = weights.linear(Role::key, layer, config.kv_heads * config.head_size, config.width);
  value_ = weights.linear(Role::value, layer, config.kv_heads * config.head_size, config.width);
  output_ = weights.linear(Role::attention_output, layer, config.width, config.heads * config.head_size);
  if (options.head_norms) {
    query_norm_ = weights.norm(Role::query_norm, layer, config.head_size);
    key_norm_ = weights.norm(Role::key_norm, layer, config.head_size);
  }
}

void Attention::encode(const Encoder& encoder) const {
  const int cache_layer = encoder.keeps_cache ? layer_ : 0;
  const Workspace& work = encoder.workspace;
  encoder.ops.emplace_back(Project{
      .rows = encoder.rows,
      .input = work.residual.get(),
      .norm = norm_,
      .products = {{query_, work.queries.get()}, {key_, work.keys.get()}, {value_, work.values.get()}},
  });
  encoder.ops.emplace_back(RotateAndCache{
      .rows = encoder.rows,
      .queries = work.queries.get(),
      .keys = work.keys.get(),
      .values = work.values.get(),
      .query_norm = query_norm_,
      .key_norm = key_norm_,
      .angles = work.angles.get(),
      .adjacent_pairs = adjacent_pairs_,
      .cache = &encoder.cache,
      .layer = cache_layer,
  });
  if (encoder.wanted_rows == 0) return;
  encoder.ops.emplace_back(Attend{
      .rows = encoder.wanted_rows,
      .queries = work.queries.get(),
      .cache = &encoder.cache,
      .layer = cache_layer,
      .window = window_,
      .output = work.attended.get(),
  });
  encoder.ops.emplace_back(Project{
      .rows = encoder.wanted_rows,
      .input = work.attended.get(),
      .products = {{.linear = output_, .output = work.residual.get(), .accumulate = true}},
  });
}

GatedMlp::GatedMlp(WeightLoader& weights, int layer)
    : norm_(weights.norm(Role::mlp_norm, layer, weights.config().width)),
      gate_(weights.linear(Role::mlp_gate, layer, weights.config().mlp_width, weights.config().width)),
      up_(weights.linear(Role::mlp_up, layer, weights.config().mlp_width, weights.config().width)),
      down_(weights.linear(Role::mlp_down, layer, weights.config().width, weights.config().mlp_width)) {}

void GatedMlp::encode(const Encoder& encoder) const {
  if (encoder.wanted_rows == 0) return;
  const Workspace& work = encoder.workspace;
  encoder.ops.emplace_back(Project{
      .rows = encoder.wanted_rows,
      .input = work.residual.get(),
      .norm = norm_,
      .products = {{.linear = up_, .output = work.hidden.get(), .gate = gate_}},
  });
  encoder.ops.emplace_back(Project{
      .rows = encoder.wanted_rows,
      .input = work.hidden.get(),
      .products = {{.linear = down_, .output = work.residual.get(), .accumulate = true}},
  });
}

}  // namespace sluice
