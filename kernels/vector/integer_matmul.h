// Multiplication by quantised weights of any format, for one token or many.
#pragma once

#include "kernels/kernels.h"
#include "kernels/vector/integer_tile.h"

namespace sluice::kernels {

// A panel is an array of PackedBlock.
template <Isa V, Quantized Stored>
struct IntegerMatmul {
  static constexpr Coding kCoding = Stored::kCoding;
  static constexpr int kRows = kPanelRows<V>;

  using Block = PackedBlock<V, kCoding>;
  using Input = InputBlock<V, kCoding>;
  using Scales = BlockScales<V, kCoding>;
  static_assert(sizeof(Block) == kRows * sizeof(Stored), "packing keeps the size");

  [[gnu::flatten]] static void pack(const TensorView& rows, std::byte* panel) {
    const int blocks = rows.columns / kCoding.weights;
    Unpacked<kCoding> unpacked{};
    for (int row = 0; row < rows.rows; ++row) {
      for (int block = 0; block < blocks; ++block) {
        read_stored<Stored>(rows.data, row * blocks + block).unpack(unpacked);
        reinterpret_cast<Block*>(panel)[block].put(row, unpacked);
      }
    }
  }

  [[gnu::flatten]] static void unpack(const std::byte* panel, int blocks, int row, float* weights) {
    Unpacked<kCoding> unpacked{};
    for (int block = 0; block < blocks; ++block) {
      reinterpret_cast<const Block*>(panel)[block].get(row, unpacked);
      unpacked.dequantize(weights + block * kCoding.weights);
    }
  }

  [[gnu::flatten]] static void prepare(const float* activations, int blocks, int token, int tokens,
                                       std::byte* inputs) {
    for (int block = 0; block < blocks; ++block) {
      reinterpret_cast<Input*>(inputs)[block * tokens + token].quantize(activations +
                                                                        block * kCoding.weights);
    }
  }

  static void multiply(const std::byte* panel, int blocks, const std::byte* inputs, int tokens,
                       float* products) {
    std::memset(products, 0, tokens * kRows * sizeof(float));
    // Nibbles are so cheap to unpack that two tiles may as well each do it.
    constexpr int kDigitBits = Runs<V, kCoding>::kDigitBits;
    const bool expand = kDigitBits < 8 && tokens > (kDigitBits == 4 ? 2 : 1) * kTileTokens;
    (expand ? multiply_expanded : multiply_packed)(
        {reinterpret_cast<const Block*>(panel), static_cast<size_t>(blocks)},
        reinterpret_cast<const Input*>(inputs), tokens, products);
  }

  static constexpr Matmul kTable{kCoding.weights, sizeof(Block), sizeof(Input), pack,
                                 unpack,          prepare,       multiply};

 private:
  [[gnu::flatten]] static void multiply_packed(std::span<const Block> panel, const Input* inputs, int tokens,
                                               float* products) {
    for (const Block& block : panel) {
      multiply_block(block, block.stripes, inputs, tokens, products);
      inputs += tokens;
    }
  }

  [[gnu::flatten]] static void multiply_expanded(std::span<const Block> panel, const Input* inputs,
                                                 int tokens, float* products) {
    ExpandedStripe<V, kCoding.bits> stripes[Block::kStripes];
    for (const Block& block : panel) {
      for (int i = 0; i < Block::kStripes; ++i) stripes[i].expand(block.stripes[i]);
      multiply_block(block, stripes, inputs, tokens, products);
      inputs += tokens;
    }
  }

  template <typename Codes>
  static void multiply_block(const Block& block, const Codes* stripes, const Input* inputs, int tokens,
                             float* products) {
    const Scales scales(block);
    for_each_tile<kTileTokens>(tokens, [&](auto size, int first) {
      IntegerTile<V, kCoding, size> tile(scales, inputs + first);
#pragma GCC unroll 1
      for (int stripe = 0; stripe < Block::kStripes; ++stripe) {
        prefetch(block, stripe);
        tile.add_stripe(stripes[stripe], stripe);
      }
      tile.finish(products + first * kRows);
    });
  }

  // Asks for one stripe's share of the weights ahead. All at once would stall the arithmetic.
  static void prefetch(const Block& block, int stripe) {
    constexpr int kShare = sizeof(Block) / Block::kStripes;
    const char* ahead = reinterpret_cast<const char*>(&block) + kPrefetchBytes + stripe * kShare;
#pragma GCC unroll 32
    for (int offset = 0; offset < kShare; offset += kCacheLine) __builtin_prefetch(ahead + offset);
  }
};

}  // namespace sluice::kernels
