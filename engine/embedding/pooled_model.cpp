// An input is never continued, so it goes through each layer whole, and one layer of cache serves them all.
#include <bit>
#include <cmath>
#include <numeric>

#include "engine/embedding/embedding_model.h"
#include "engine/error.h"
#include "engine/model/backbone.h"

namespace sluice {
namespace {

using Batch = std::span<const EmbeddingInput* const>;

KvShape one_layer(const ModelConfig& config) { return {1, config.kv_heads, config.head_size}; }

int room_for(size_t count) { return static_cast<int>(std::bit_ceil(count)); }

void check_can_rank(const ScoringHead& head, const ModelConfig& config) {
  if (!head.classifier) throw InputError("the model has no scoring head, so it cannot rerank");
  if (config.is_encoder() && !head.pooler) {
    throw InputError(
        "the model's scoring head lacks its pooler, which llama.cpp's converter drops, so its scores would "
        "be "
        "wrong: use the Hugging Face folder");
  }
  if (head.labels > (config.is_encoder() ? 1 : 2))
    throw InputError("the model is a classifier with {} labels, not a reranker", head.labels);
}

// states: [tokens, width]
Embedding mean_of(std::span<const float> states, size_t width) {
  std::vector<double> sums(width);
  size_t tokens = 0;
  for (; !states.empty(); states = states.subspan(width), ++tokens) {
    for (size_t i = 0; i < width; ++i) sums[i] += states[i];
  }
  Embedding mean(width);
  for (size_t i = 0; i < width; ++i) mean[i] = static_cast<float>(sums[i] / static_cast<double>(tokens));
  return mean;
}

// Two labels are "yes" and "no", and the score is the chance of the first.
float score_of(std::span<const float> logits) {
  return logits.size() == 1 ? logits[0] : 1 / (1 + std::exp(logits[1] - logits[0]));
}

class PooledModel final : public EmbeddingModel {
 public:
  PooledModel(const Backbone& backbone, ModelConfig config, Pooling pooling, Backend& backend)
      : backbone_(&backbone), config_(std::move(config)), pooling_(pooling), backend_(&backend) {
    if (pooling == Pooling::rank) check_can_rank(backbone.scoring_head(), config_);
  }

  std::optional<std::vector<Embedding>> embed(Batch batch, const std::function<bool()>& abandon) override {
    reserve_pages(batch);
    // The rows that are pooled go first, so that the last layer can stop after them.
    Pass pass;
    append_rows(batch, true, pass.rows);
    const int wanted = static_cast<int>(pass.rows.size());
    append_rows(batch, false, pass.rows);
    const int rows = static_cast<int>(pass.rows.size());
    reserve_rows(rows);

    backbone_->encode_states({.ops = pass.ops,
                              .workspace = *workspace_,
                              .cache = *cache_,
                              .rows = rows,
                              .wanted_rows = wanted,
                              .keeps_cache = false});
    const bool ranks = pooling_ == Pooling::rank;
    if (ranks) encode_head(wanted, pass.ops);
    if (!backend_->run(pass, abandon)) return std::nullopt;

    const size_t width = ranks ? backbone_->scoring_head().labels : config_.width;
    std::vector<float> outputs(wanted * width);
    (ranks ? logits_ : workspace_->residual)->read(wanted, outputs.data());
    return pool(batch, outputs, width);
  }

 private:
  bool pools_all() const { return pooling_ == Pooling::none || pooling_ == Pooling::mean; }

  bool is_pooled(int position, int length) const {
    if (pools_all()) return true;
    const bool first = pooling_ == Pooling::cls || (pooling_ == Pooling::rank && config_.is_encoder());
    return position == (first ? 0 : length - 1);
  }

  void reserve_pages(Batch batch) {
    size_t count = 0;
    for (const EmbeddingInput* input : batch) count += pages_for(static_cast<int>(input->tokens.size()));
    if (count <= pages_.size()) return;
    cache_ = backend_->make_cache(one_layer(config_), room_for(count));
    pages_.resize(room_for(count));
    std::iota(pages_.begin(), pages_.end(), 0);
  }

  void reserve_rows(int rows) {
    if (workspace_ && rows <= workspace_->capacity) return;
    if (pooling_ == Pooling::rank) {
      pooler_output_ = backend_->make_buffer(room_for(rows), config_.width);
      logits_ = backend_->make_buffer(room_for(rows), backbone_->scoring_head().labels);
    }
    workspace_ = std::make_unique<Workspace>(config_, *backend_, room_for(rows));
  }

  // Appends either the rows that are pooled or the others.
  void append_rows(Batch batch, bool pooled, std::vector<Row>& rows) const {
    std::span<const PageId> free_pages = pages_;
    for (const EmbeddingInput* input : batch) {
      const int length = static_cast<int>(input->tokens.size());
      const std::span<const PageId> pages = free_pages.first(pages_for(length));
      free_pages = free_pages.subspan(pages.size());
      for (int position = 0; position < length; ++position) {
        if (is_pooled(position, length) != pooled) continue;
        const bool second = config_.segments > 1 && position >= length - input->second_segment;
        rows.push_back({.token = input->tokens[position],
                        .position = position,
                        .pages = pages,
                        .length = length,
                        .segment = second ? 1 : 0});
      }
    }
  }

  void encode_head(int rows, std::vector<Op>& ops) const {
    const ScoringHead& head = backbone_->scoring_head();
    const Buffer* input = workspace_->residual.get();
    const auto project = [&](const std::optional<Linear>& linear, Activation activation, Buffer* output) {
      if (!linear) return;
      ops.emplace_back(
          Project{.rows = rows,
                  .input = input,
                  .products = {{.linear = *linear, .output = output, .activation = activation}}});
      input = output;
    };
    project(head.pooler, Activation::tanh, pooler_output_.get());
    project(head.classifier, Activation::none, logits_.get());
  }

  // outputs: [pooled rows, width]
  std::vector<Embedding> pool(Batch batch, std::span<const float> outputs, size_t width) const {
    std::vector<Embedding> results;
    for (const EmbeddingInput* input : batch) {
      const std::span<const float> own = outputs.first((pools_all() ? input->tokens.size() : 1) * width);
      outputs = outputs.subspan(own.size());
      switch (pooling_) {
        case Pooling::mean: results.push_back(mean_of(own, width)); break;
        case Pooling::rank: results.push_back({score_of(own)}); break;
        default: results.emplace_back(own.begin(), own.end());
      }
    }
    return results;
  }

  const Backbone* backbone_;
  ModelConfig config_;
  Pooling pooling_;
  Backend* backend_;

  std::vector<PageId> pages_;  // all that the cache has, in order
  std::unique_ptr<KvCache> cache_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Buffer> pooler_output_;  // [width]
  std::unique_ptr<Buffer> logits_;         // [labels]
};

}  // namespace

std::unique_ptr<EmbeddingModel> make_pooled_model(const Backbone& backbone, const ModelConfig& config,
                                                  Pooling pooling, Backend& backend) {
  return std::make_unique<PooledModel>(backbone, config, pooling, backend);
}

size_t pooled_model_page_bytes(const ModelConfig& config, const Backend& backend) {
  // The workspace's buffers, and the states again on the host.
  const size_t floats =
      2 * config.width + config.mlp_width + (2 * (config.heads + config.kv_heads) + 1) * config.head_size;
  return kPageTokens * floats * sizeof(float) + backend.page_bytes(one_layer(config));
}

}  // namespace sluice
