// Multiplication by quantised weights of any format, for one token or many.
#pragma once

#include "kernels/kernels.h"
#include "kernels/vector/packed_block.h"

namespace sluice::kernels {

// One block of a panel times every token.
template <Isa V, Sums kSums>
class BlockProduct {
 public:
  using Scales = BlockScales<V, kSums>;
  using Input = InputBlock<V, kSums>;

  // `packed` is where the block is stored: what follows it there is wanted next.
  template <typename Block>
  static void add(const Block& block, const Scales& scales, std::span<const Input> inputs,
                  std::span<const std::byte> packed, float* products) {
    for_each_tile<kTileTokens>(inputs.size(), [&](auto size, int first) {
      IntegerTile<V, kSums, size> tile(scales, &inputs[first]);
#pragma GCC unroll 1
      for (int stripe = 0; stripe < kStripes; ++stripe) {
        if (first == 0) prefetch(packed, stripe);
        tile.add_stripe(block, stripe);
      }
      tile.finish(products + first * kPanelRows<V>);
    });
  }

  // Out of line, so that formats share it.
  [[gnu::flatten, gnu::noinline]] static void add_expanded(const ExpandedBlock<V, kSums>& block,
                                                           const Scales& scales,
                                                           std::span<const Input> inputs,
                                                           std::span<const std::byte> packed,
                                                           float* products) {
    add(block, scales, inputs, packed, products);
  }

 private:
  static constexpr int kStripes = stripe_count(kSums.weights);

  // Asks for one stripe's share of the weights ahead. All at once would stall the arithmetic.
  static void prefetch(std::span<const std::byte> packed, int stripe) {
    const size_t share = packed.size() / kStripes;
    const std::byte* ahead = packed.data() + kPrefetchBytes + stripe * share;
    for (size_t offset = 0; offset < share; offset += kCacheLine) __builtin_prefetch(ahead + offset);
  }
};

// A panel is an array of PackedBlock.
template <Isa V, Quantized Stored>
struct IntegerMatmul {
  static constexpr Coding kCoding = Stored::kCoding;
  static constexpr int kRows = kPanelRows<V>;

  using Block = PackedBlock<V, Stored::kCoding>;
  using Product = BlockProduct<V, Block::kSums>;
  using Input = typename Product::Input;
  static_assert(sizeof(Block) * kStoredWeights<Stored> == kRows * sizeof(Stored) * kCoding.weights,
                "packing keeps the size");

  [[gnu::flatten]] static void pack(const TensorView& rows, std::byte* panel) {
    const int blocks = rows.columns / kCoding.weights;
    for (int row = 0; row < rows.rows; ++row) {
      for (int block = 0; block < blocks; ++block) {
        reinterpret_cast<Block*>(panel)[block].put(row, read_block<Stored>(rows.data, row * blocks + block));
      }
    }
  }

  [[gnu::flatten]] static void unpack(const std::byte* panel, int blocks, int row, float* weights) {
    for (int block = 0; block < blocks; ++block) {
      reinterpret_cast<const Block*>(panel)[block].dequantize(row, weights + block * kCoding.weights);
    }
  }

  [[gnu::flatten]] static void prepare(const float* activations, int blocks, int token, int tokens,
                                       std::byte* inputs) {
    for (int block = 0; block < blocks; ++block, activations += kCoding.weights) {
      reinterpret_cast<Input*>(inputs)[block * tokens + token].quantize(activations, kRaise);
    }
  }

  static void multiply(const std::byte* panel, int blocks, const std::byte* inputs, int tokens,
                       float* products) {
    std::memset(products, 0, tokens * kRows * sizeof(float));
    const std::span packed(reinterpret_cast<const Block*>(panel), blocks);
    const std::span first_inputs(reinterpret_cast<const Input*>(inputs), tokens);
    if constexpr (Block::kRandomAccess) {
      if (tokens <= kMostTokensUnexpanded) return multiply_blocks<false>(packed, first_inputs, products);
    }
    multiply_blocks<true>(packed, first_inputs, products);
  }

  static constexpr Matmul kTable{kCoding.weights, sizeof(Block), sizeof(Input), pack,
                                 unpack,          prepare,       multiply};

 private:
  static constexpr int kRaise = raise_for(kCoding);

  // Expanding pays once several tiles will read a block. Codes that take a shift and a mask to unpack
  // are so cheap that two tiles may as well each do it, and whole bytes need nothing.
  static constexpr int kMostTokensUnexpanded =
      kCoding.bits == 8 && Block::kSums.digits == 1                          ? INT32_MAX
      : std::has_single_bit<unsigned>(kCoding.bits) && !kCoding.has_levels() ? 2 * kTileTokens
                                                                             : kTileTokens;

  template <bool kExpand>
  [[gnu::flatten, gnu::noinline]] static void multiply_blocks(std::span<const Block> panel,
                                                              std::span<const Input> inputs,
                                                              float* products) {
    typename Product::Scales scales;
    for (const Block& block : panel) {
      const auto packed = std::as_bytes(std::span(&block, 1));
      block.widen(scales);
      if constexpr (kExpand) {
        ExpandedBlock<V, Block::kSums> expanded;
        block.expand(expanded);
        Product::add_expanded(expanded, scales, inputs, packed, products);
      } else {
        Product::add(block, scales, inputs, packed, products);
      }
      inputs = {inputs.data() + inputs.size(), inputs.size()};
    }
  }
};

}  // namespace sluice::kernels
