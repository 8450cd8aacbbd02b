// The fused transformer ops that a model issues and a back end runs. They are plain data.
//
// An op works on the first `rows` rows of its buffers. What it writes to a row depends on that row
// and on the cache, and never on the other rows or on how many there are.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "backends/adapter_scale.h"
#include "backends/pages.h"
#include "backends/resources.h"

namespace sluice {

// One token of a pass.
struct Row {
  int32_t token;
  int position;
  std::span<const PageId> pages;  // its sequence's, up to its own
  std::span<const AdapterScale> adapters = {};
  int length = 0;  // of its sequence, where attention is not causal
  int segment = 0;
};

// Root-mean-square normalisation.
struct Norm {
  const Buffer* weights;  // [1, size]
  float epsilon;
};

// The same about the mean, and then a bias.
struct LayerNorm {
  const Buffer* weights;  // [1, size]
  const Buffer* biases;   // [1, size]
  float epsilon;
};

// What one adapter adds to a product: scale * up * down * input. The matrices are not quantised.
struct LowRank {
  const Matrix* down = nullptr;  // [rank, inputs]; null if the adapter leaves this product alone
  const Matrix* up = nullptr;    // [outputs, rank]
  float scale = 0;               // is multiplied by the row's
};

enum class Activation : uint8_t { none, gelu, tanh };

struct Linear {
  const Matrix* weights;                    // [outputs, inputs]
  const Buffer* bias = nullptr;             // [1, outputs]
  std::span<const LowRank> low_ranks = {};  // by adapter; may end early
  float scale = 1;                          // multiplies the weights
};

// output = the table's row for each token, plus the other tables' for its position and its segment.
struct Embed {
  int rows;
  const Matrix* table;
  Buffer* output;
  const Matrix* positions = nullptr;
  const Matrix* segments = nullptr;
};

// Normalises each row in place.
struct Normalize {
  int rows;
  Buffer* values;
  std::variant<Norm, LayerNorm> norm;
};

// output = the cosines, then the sines, of each row's position times each frequency.
struct RopeAngles {
  int rows;
  const Buffer* frequencies;  // [1, pairs]
  Buffer* output;             // [rows, 2 * pairs]
};

// Several products of one input, which is normalised first if there is a norm. It is not also an output.
struct Project {
  struct Product {
    Linear linear;
    Buffer* output;
    std::optional<Linear> gate = {};           // the product is multiplied by silu(this one)
    bool accumulate = false;                   // add to the output, rather than replace it
    Activation activation = Activation::none;  // of the product and its bias
  };

  int rows;
  const Buffer* input;
  std::optional<Norm> norm = {};
  std::vector<Product> products;
};

// Normalises each query and key head if there are norms, rotates them in place if there are angles, and
// writes keys and values to the cache at each row's position.
struct RotateAndCache {
  int rows;
  Buffer* queries;
  Buffer* keys;
  const Buffer* values;
  std::optional<Norm> query_norm = {};
  std::optional<Norm> key_norm = {};
  const Buffer* angles = nullptr;  // from RopeAngles
  bool adjacent_pairs = false;     // pair i is (2i, 2i + 1), rather than (i, i + pairs)
  KvCache* cache;
  int layer = 0;
};

// Attention. It reads all keys and values from the cache, even this pass's.
struct Attend {
  int rows;
  const Buffer* queries;
  const KvCache* cache;
  int layer = 0;
  int window = 0;  // how many positions a row sees, its own included; 0 for all
  Buffer* output;
  bool causal = true;  // otherwise a row also sees all that follow it in its sequence
};

using Op = std::variant<Embed, Normalize, RopeAngles, Project, RotateAndCache, Attend>;

struct Pass {
  std::vector<Row> rows;
  std::vector<Op> ops;
};

}  // namespace sluice
