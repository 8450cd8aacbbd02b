// Moves adapters' pairs to a back end, in the shape and the order of rows that the model has.
#pragma once

#include <span>

#include "engine/model/weights.h"

namespace sluice {

// The matrix that is adapted.
struct AdaptedMatrix {
  TensorKey key;
  int outputs;
  int inputs;
};

// What goes in Linear::low_ranks; `weights` owns it. Throws InputError if a pair does not fit.
std::span<const LowRank> load_low_ranks(std::span<const Adapter> adapters, const AdaptedMatrix& matrix,
                                        const ModelConfig& config, Backend& backend, Weights& weights);

}  // namespace sluice
