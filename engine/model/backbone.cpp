#include "engine/model/backbone.h"

namespace sluice {

ScoringHead::ScoringHead(WeightLoader& weights) : labels(weights.rows({Role::classifier})) {
  const int width = weights.config().width;
  if (weights.has({Role::pooler})) pooler = weights.linear(Role::pooler, 0, width, width);
  if (labels > 0) classifier = weights.linear(Role::classifier, 0, labels, width);
}

}  // namespace sluice
