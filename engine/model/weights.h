// Moves a checkpoint's tensors to a back end, holding each to the shape that its block expects.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/model/load.h"

namespace sluice {

// Owns what a model's blocks point to.
struct Weights {
  std::vector<std::unique_ptr<Matrix>> matrices;
  std::vector<std::unique_ptr<Buffer>> vectors;
  std::vector<std::unique_ptr<Matrix>> adapter_matrices;
  std::vector<std::vector<LowRank>> low_ranks;
};

class WeightLoader {
 public:
  WeightLoader(const Checkpoint& checkpoint, Backend& backend, const LoadOptions& options, Weights& weights)
      : checkpoint_(checkpoint), backend_(backend), options_(options), weights_(weights) {}

  const ModelConfig& config() const { return checkpoint_.config(); }
  bool has(TensorKey key) const { return checkpoint_.find(key).has_value(); }
  // 0 if the checkpoint lacks the tensor.
  int rows(TensorKey key) const { return checkpoint_.find(key).value_or(TensorView()).rows; }

  const Matrix* matrix(TensorKey key, int rows, int columns);
  const Buffer* vector(std::span<const float> values);
  // With its bias, if the checkpoint has one, and with what each adapter adds to it.
  Linear linear(Role role, int layer, int outputs, int inputs);
  Norm norm(Role role, int layer, int size);
  LayerNorm layer_norm(Role role, int layer, int size);

  // The output head of a model that has none but its embedding.
  Linear tied_output(const Matrix* embedding);

  // Call first, with the size of a page of cache, or 0 if none is kept. What does not fit beside the cache
  // is left in the file, from the first matrix on: let that be the embedding, of which little is read.
  void plan_memory(size_t page_bytes);
  // Call last: a tensor that no block asked for would be part of the model that we do not compute.
  void check_all_used() const;

 private:
  size_t matrix_bytes() const;
  TensorView take(TensorKey key, int rows, int columns);
  const Buffer* vector(TensorKey key, int size);

  const Checkpoint& checkpoint_;
  Backend& backend_;
  const LoadOptions& options_;
  Weights& weights_;
  std::set<std::string> used_;
  size_t bytes_to_leave_ = 0;  // of the matrices still to come
};

}  // namespace sluice
