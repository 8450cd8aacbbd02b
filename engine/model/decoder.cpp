// A decoder-only transformer: an embedding, a stack of layers and an output head.
#include <bit>

#include "engine/error.h"
#include "engine/model/architectures.h"
#include "engine/model/backbone.h"
#include "engine/model/load.h"

namespace sluice {
namespace {

// Appends either the rows that need logits or the others.
void append_rows(std::span<const TokenRun> batch, bool outputs, std::vector<Row>& rows) {
  for (const TokenRun& run : batch) {
    const int size = static_cast<int>(run.tokens.size());
    const int first_output = size - run.outputs;
    for (int i = outputs ? first_output : 0; i < (outputs ? size : first_output); ++i) {
      rows.push_back({run.tokens[i], run.position + i, run.pages, run.adapters});
    }
  }
}

class Decoder final : public Model, public Backbone {
 public:
  Decoder(const Checkpoint& checkpoint, Backend& backend, const LoadOptions& options)
      : config_(checkpoint.config()), backend_(backend), kv_types_(options.kv_types) {
    WeightLoader loader(checkpoint, backend, options, weights_);
    loader.plan_memory(config_.generates ? page_bytes() : 0);
    embedding_ = loader.matrix({Role::embedding}, config_.vocabulary_size, config_.width);
    frequencies_ = loader.vector(config_.rope.frequencies);
    for (int layer = 0; layer < config_.layers; ++layer) layers_.push_back(load_layer(loader, layer));
    output_norm_ = loader.norm(Role::output_norm, 0, config_.width);
    output_ = loader.has({Role::output})
                  ? loader.linear(Role::output, 0, config_.vocabulary_size, config_.width)
                  : loader.tied_output(embedding_);
    scoring_head_ = ScoringHead(loader);
    loader.check_all_used();
  }

  int vocabulary_size() const override { return config_.vocabulary_size; }
  size_t page_bytes() const override { return backend_.page_bytes(kv_shape()); }

  size_t streamed_bytes() const override {
    size_t bytes = 0;
    for (const auto& matrix : weights_.matrices) bytes += matrix->bytes();
    return output_.weights == embedding_ ? bytes : bytes - embedding_->bytes();
  }

  void reserve_pages(int count) override { cache_ = backend_.make_cache(kv_shape(), count); }
  void copy_page(PageId from, PageId to) override { cache_->copy_page(from, to); }
  KvCache* cache() override { return cache_.get(); }

  std::optional<std::span<float>> forward(std::span<const TokenRun> batch,
                                          const std::function<bool()>& abandon) override {
    // Rows that need logits go first, so that the last layer can stop after them.
    Pass pass;
    append_rows(batch, true, pass.rows);
    const int outputs = static_cast<int>(pass.rows.size());
    append_rows(batch, false, pass.rows);
    const int rows = static_cast<int>(pass.rows.size());

    make_room(rows, outputs);
    encode(rows, outputs, pass.ops);
    if (!backend_.run(pass, abandon)) return std::nullopt;
    logits_->read(outputs, host_logits_.data());
    return std::span(host_logits_).first(static_cast<size_t>(outputs) * config_.vocabulary_size);
  }

  const Backbone* backbone() const override { return this; }
  const ScoringHead& scoring_head() const override { return scoring_head_; }

  void encode_states(const Encoder& encoder) const override {
    encode_layers(encoder);
    encoder.ops.emplace_back(Normalize{encoder.wanted_rows, encoder.workspace.residual.get(), output_norm_});
  }

 private:
  KvShape kv_shape() const { return {config_.layers, config_.kv_heads, config_.head_size, kv_types_}; }

  void make_room(int rows, int outputs) {
    const auto capacity = [](int count) {
      return static_cast<int>(std::bit_ceil(static_cast<unsigned>(count)));
    };
    if (!workspace_ || rows > workspace_->capacity)
      workspace_ = std::make_unique<Workspace>(config_, backend_, capacity(rows));
    const size_t logits = static_cast<size_t>(capacity(outputs)) * config_.vocabulary_size;
    if (logits > host_logits_.size()) {
      logits_ = backend_.make_buffer(capacity(outputs), config_.vocabulary_size);
      host_logits_.resize(logits);
    }
  }

  void encode_layers(const Encoder& whole) const {
    whole.ops.emplace_back(Embed{whole.rows, embedding_, whole.workspace.residual.get()});
    whole.ops.emplace_back(RopeAngles{whole.rows, frequencies_, whole.workspace.angles.get()});
    for (const DecoderLayer& layer : layers_) {
      Encoder encoder = whole;
      if (&layer != &layers_.back()) encoder.wanted_rows = whole.rows;
      layer.mixer->encode(encoder);
      layer.mlp->encode(encoder);
    }
  }

  void encode(int rows, int outputs, std::vector<Op>& ops) const {
    const Buffer* residual = workspace_->residual.get();
    encode_layers({ops, *workspace_, *cache_, rows, outputs});
    if (outputs > 0) ops.emplace_back(Project{outputs, residual, output_norm_, {{output_, logits_.get()}}});
  }

  ModelConfig config_;
  Backend& backend_;
  KvTypes kv_types_;

  Weights weights_;
  const Matrix* embedding_;
  const Buffer* frequencies_;
  std::vector<DecoderLayer> layers_;
  Norm output_norm_;
  Linear output_;
  ScoringHead scoring_head_;

  std::unique_ptr<KvCache> cache_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Buffer> logits_;
  std::vector<float> host_logits_;
};

}  // namespace

std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, Backend& backend,
                                  const LoadOptions& options) {
  if (checkpoint.config().is_encoder()) throw InputError("the model is an encoder, and predicts no tokens");
  return std::make_unique<Decoder>(checkpoint, backend, options);
}

}  // namespace sluice
