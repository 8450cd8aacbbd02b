// What embedding asks of a model: the layers that turn tokens into states, and the head that scores one.
#pragma once

#include <optional>

#include "engine/model/blocks.h"

namespace sluice {

// classifier(tanh(pooler(state))). Either part may be missing.
struct ScoringHead {
  ScoringHead() = default;
  // Loads the parts that the checkpoint has.
  explicit ScoringHead(WeightLoader& weights);

  std::optional<Linear> pooler;
  std::optional<Linear> classifier;
  int labels = 0;  // the classifier's outputs
};

class Backbone {
 public:
  virtual ~Backbone() = default;

  // Adds the ops that leave the wanted rows' final states, normalised, in the workspace's residual.
  virtual void encode_states(const Encoder& encoder) const = 0;
  virtual const ScoringHead& scoring_head() const = 0;
};

// The model of a checkpoint whose config is_encoder(), on the same terms as load_model.
std::unique_ptr<Backbone> load_bert(const Checkpoint& checkpoint, Backend& backend,
                                    const LoadOptions& options);

}  // namespace sluice
