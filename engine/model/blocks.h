// The parts that architectures are made of. A block loads its own weights, and adds its ops to a pass.
#pragma once

#include <memory>
#include <optional>

#include "backends/ops.h"
#include "engine/model/weights.h"

namespace sluice {

// The buffers that a pass flows through, with a row for each token.
struct Workspace {
  Workspace(const ModelConfig& config, Backend& backend, int capacity);

  int capacity;                      // rows
  std::unique_ptr<Buffer> residual;  // [width]
  std::unique_ptr<Buffer> angles;    // [2 * RoPE pairs]
  std::unique_ptr<Buffer> queries;   // [heads, head_size]
  std::unique_ptr<Buffer> keys;      // [kv_heads, head_size]
  std::unique_ptr<Buffer> values;    // [kv_heads, head_size]
  std::unique_ptr<Buffer> attended;  // [heads, head_size]
  std::unique_ptr<Buffer> hidden;    // [mlp_width]
};

// A pass as it is being written.
struct Encoder {
  std::vector<Op>& ops;
  const Workspace& workspace;
  KvCache& cache;
  int rows;
  int wanted_rows;          // the first rows, whose residual is used after this block
  bool keeps_cache = true;  // otherwise the cache has one layer, which each overwrites
};

// Adds a function of the residual stream to that stream.
class Block {
 public:
  virtual ~Block() = default;

  virtual void encode(const Encoder& encoder) const = 0;
};

// Grouped-query attention with rotary positions.
class Attention final : public Block {
 public:
  struct Options {
    bool head_norms = false;  // each query and key head is normalised before it is rotated
  };

  Attention(WeightLoader& weights, int layer, Options options);

  void encode(const Encoder& encoder) const override;

 private:
  int layer_;
  int window_;
  bool adjacent_pairs_;
  Norm norm_;
  Linear query_;
  Linear key_;
  Linear value_;
  Linear output_;
  std::optional<Norm> query_norm_;
  std::optional<Norm> key_norm_;
};

// down(silu(gate(x)) * up(x))
class GatedMlp final : public Block {
 public:
  GatedMlp(WeightLoader& weights, int layer);

  void encode(const Encoder& encoder) const override;

 private:
  Norm norm_;
  Linear gate_;
  Linear up_;
  Linear down_;
};

struct DecoderLayer {
  std::unique_ptr<Block> mixer;  // the block through which tokens see each other
  std::unique_ptr<Block> mlp;
};

}  // namespace sluice
