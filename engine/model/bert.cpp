// BERT: learnt positions and segments, attention in both directions, and a layer norm after each block.
#include "engine/model/backbone.h"

namespace sluice {
namespace {

class BertLayer {
 public:
  BertLayer(WeightLoader& weights, int layer) {
    const int width = weights.config().width;
    const int mlp_width = weights.config().mlp_width;
    query_ = weights.linear(Role::query, layer, width, width);
    key_ = weights.linear(Role::key, layer, width, width);
    value_ = weights.linear(Role::value, layer, width, width);
    output_ = weights.linear(Role::attention_output, layer, width, width);
    attention_norm_ = weights.layer_norm(Role::attention_output_norm, layer, width);
    up_ = weights.linear(Role::mlp_up, layer, mlp_width, width);
    down_ = weights.linear(Role::mlp_down, layer, width, mlp_width);
    mlp_norm_ = weights.layer_norm(Role::mlp_output_norm, layer, width);
  }

  // All rows give keys and values, and only the first `wanted` go further.
  void encode(const Encoder& encoder, int wanted) const {
    const Workspace& work = encoder.workspace;
    Buffer* residual = work.residual.get();
    const auto project = [&](int rows, const Buffer* input, std::vector<Project::Product> products) {
      encoder.ops.emplace_back(Project{.rows = rows, .input = input, .products = std::move(products)});
    };

    project(encoder.rows, residual, {{key_, work.keys.get()}, {value_, work.values.get()}});
    project(wanted, residual, {{query_, work.queries.get()}});
    encoder.ops.emplace_back(RotateAndCache{.rows = encoder.rows,
                                            .queries = work.queries.get(),
                                            .keys = work.keys.get(),
                                            .values = work.values.get(),
                                            .cache = &encoder.cache});
    encoder.ops.emplace_back(Attend{.rows = wanted,
                                    .queries = work.queries.get(),
                                    .cache = &encoder.cache,
                                    .output = work.attended.get(),
                                    .causal = false});
    project(wanted, work.attended.get(), {{.linear = output_, .output = residual, .accumulate = true}});
    encoder.ops.emplace_back(Normalize{wanted, residual, attention_norm_});

    project(wanted, residual, {{.linear = up_, .output = work.hidden.get(), .activation = Activation::gelu}});
    project(wanted, work.hidden.get(), {{.linear = down_, .output = residual, .accumulate = true}});
    encoder.ops.emplace_back(Normalize{wanted, residual, mlp_norm_});
  }

 private:
  Linear query_{};
  Linear key_{};
  Linear value_{};
  Linear output_{};
  LayerNorm attention_norm_{};
  Linear up_{};
  Linear down_{};
  LayerNorm mlp_norm_{};
};

class Bert final : public Backbone {
 public:
  Bert(const Checkpoint& checkpoint, Backend& backend, const LoadOptions& options) {
    const ModelConfig& config = checkpoint.config();
    WeightLoader loader(checkpoint, backend, options, weights_);
    loader.plan_memory(0);
    tokens_ = loader.matrix({Role::embedding}, config.vocabulary_size, config.width);
    positions_ = loader.matrix({Role::position_embedding}, config.trained_context, config.width);
    segments_ = loader.matrix({Role::segment_embedding}, config.segments, config.width);
    embedding_norm_ = loader.layer_norm(Role::embedding_norm, 0, config.width);
    for (int layer = 0; layer < config.layers; ++layer) layers_.emplace_back(loader, layer);
    head_ = ScoringHead(loader);
    loader.check_all_used();
  }

  void encode_states(const Encoder& encoder) const override {
    Buffer* residual = encoder.workspace.residual.get();
    encoder.ops.emplace_back(Embed{encoder.rows, tokens_, residual, positions_, segments_});
    encoder.ops.emplace_back(Normalize{encoder.rows, residual, embedding_norm_});
    for (const BertLayer& layer : layers_)
      layer.encode(encoder, &layer == &layers_.back() ? encoder.wanted_rows : encoder.rows);
  }

  const ScoringHead& scoring_head() const override { return head_; }

 private:
  Weights weights_;
  const Matrix* tokens_;
  const Matrix* positions_;
  const Matrix* segments_;
  LayerNorm embedding_norm_{};
  std::vector<BertLayer> layers_;
  ScoringHead head_;
};

}  // namespace

std::unique_ptr<Backbone> load_bert(const Checkpoint& checkpoint, Backend& backend,
                                    const LoadOptions& options) {
  return std::make_unique<Bert>(checkpoint, backend, options);
}

}  // namespace sluice
