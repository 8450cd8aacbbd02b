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
};

// Root-mean-square normalisation.
struct Norm {
  const Buffer* weights;  // [1, size]
  float epsilon;
};

// What one adapter adds to a product: scale * up * down * input. The matrices are not quantised.
struct LowRank {
  const Matrix* down = nullptr;  // [rank, inputs]; null if the adapter leaves this product alone
  const Matrix* up = nullptr;    // [outputs, rank]
  float scale = 0;               // is multiplied by the row's
};

struct Linear {
  const Matrix* weights;                    // [outputs, inputs]
  const Buffer* bias = nullptr;             // [1, outputs]
  std::span<const LowRank> low_ranks = {};  // by adapter; may end early
};

// output = the table's row for each token.
struct Embed {
  int rows;
  const Matrix* table;
  Buffer* output;
};

// output = the cosines, then the sines, of each row's position times each frequency.
struct RopeAngles {
  int rows;
  const Buffer* frequencies;  // [1, pairs]
  Buffer* output;             // [rows, 2 * pairs]
};

// Several products of one input, which is normalised first if there is a norm.
struct Project {
  struct Product {
    Linear linear;
    Buffer* output;
    std::optional<Linear> gate = {};  // the product is multiplied by silu(this one)
    bool accumulate = false;          // add to the output, rather than replace it
  };

  int rows;
  const Buffer* input;
  std::optional<Norm> norm = {};
  std::vector<Product> products;
};

// Normalises each query and key head if there are norms, rotates them in place, and writes keys and
// values to the cache at each row's position.
struct RotateAndCache {
  int rows;
  Buffer* queries;
  Buffer* keys;
  const Buffer* values;
  std::optional<Norm> query_norm;
  std::optional<Norm> key_norm;
  const Buffer* angles;  // from RopeAngles
  bool adjacent_pairs;   // pair i is (2i, 2i + 1), rather than (i, i + pairs)
  KvCache* cache;
  int layer;
};

// Causal attention. It reads all keys and values from the cache, even this pass's.
struct Attend {
  int rows;
  const Buffer* queries;
  const KvCache* cache;
  int layer;
  int window;  // how many positions a row sees, its own included; 0 for all
  Buffer* output;
};

using Op = std::variant<Embed, RopeAngles, Project, RotateAndCache, Attend>;

struct Pass {
  std::vector<Row> rows;
  std::vector<Op> ops;
};

}  // namespace sluice
