// What the embedder asks of a model: a vector or a score for each input of a batch.
//
// A result depends only on its own input, never on the rest of the batch.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/model/config.h"
#include "engine/token.h"

namespace sluice {

class Backbone;
class Backend;

struct EmbeddingInput {
  std::vector<Token> tokens{};  // not empty, and within the model's context
  int second_segment = 0;       // how many of the last tokens are the second text of a pair
};

// [width], or under pooling `none` [tokens, width], or under `rank` one score.
using Embedding = std::vector<float>;

class EmbeddingModel {
 public:
  virtual ~EmbeddingModel() = default;

  // `abandon` is asked between ops, on the calling thread: once it says yes there is no result.
  virtual std::optional<std::vector<Embedding>> embed(std::span<const EmbeddingInput* const> batch,
                                                      const std::function<bool()>& abandon) = 0;
};

// Runs a whole batch, packed without padding, in one pass through the backbone, and pools the states. The
// backbone and the back end must outlive it. Throws InputError for `rank` without a whole scoring head.
std::unique_ptr<EmbeddingModel> make_pooled_model(const Backbone& backbone, const ModelConfig& config,
                                                  Pooling pooling, Backend& backend);

// The working memory that such a model takes for each page's worth of tokens in a batch.
size_t pooled_model_page_bytes(const ModelConfig& config, const Backend& backend);

}  // namespace sluice
