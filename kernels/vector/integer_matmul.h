// Multiplication by quantised weights of any format, for one token or many.
#pragma once

#include "kernels/kernels.h"
#include "kernels/vector/packed_block.h"
#include "kernels/vector/wide_product.h"

namespace sluice::kernels {

// A product is one block of a panel, made ready to multiply every token. These two and `WideProduct`
// differ in how much they do beforehand, and give the same bits.

// Each tile unpacks the codes for itself.
template <Isa V, typename Block>
class PackedProduct {
 public:
  using Input = InputBlock<V, Block::kSums>;

  explicit PackedProduct(const Block& block) : block_(block) { block.widen(scales_); }

  void add(std::span<const Input> inputs, Lookahead ahead, float* products) const {
    add_tiles(block_, scales_, inputs, ahead, products);
  }

 private:
  const Block& block_;
  BlockScales<V, Block::kSums> scales_;
};

// The levels are first spread out to a byte each. Formats with the same sums then share the code.
template <Isa V, Sums kSums>
class ExpandedProduct {
 public:
  using Input = InputBlock<V, kSums>;

  template <typename Block>
  explicit ExpandedProduct(const Block& block) {
    block.widen(scales_);
    block.for_each_raised(
        [&](int stripe, int quad, int v, auto levels) { levels_[stripe][quad][v] = levels; });
  }

  [[gnu::flatten, gnu::noinline]] void add(std::span<const Input> inputs, Lookahead ahead,
                                           float* products) const {
    add_tiles(*this, scales_, inputs, ahead, products);
  }

  typename V::Ints digits(int stripe, int /*digit*/, int quad, int vector) const {
    return levels_[stripe][quad][vector];
  }

 private:
  BlockScales<V, kSums> scales_;
  typename V::Ints levels_[stripe_count(kSums.weights)][stripe_quads(kSums.weights)][kPanelVectors];
};

// A panel is an array of PackedBlock.
template <Isa V, Quantized Stored>
struct IntegerMatmul {
  static constexpr Coding kCoding = Stored::kCoding;
  static constexpr int kRows = kPanelRows<V>;

  using Block = PackedBlock<V, Stored::kCoding>;
  static constexpr Sums kSums = Block::kSums;
  using ManyTokens = std::conditional_t<kSums.digits == 2, WideProduct<V, kSums>, ExpandedProduct<V, kSums>>;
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
    with_product(tokens, [&]<typename Product>() {
      auto* input = reinterpret_cast<typename Product::Input*>(inputs) + token;
      for (int block = 0; block < blocks; ++block) {
        input[block * tokens].quantize(activations + block * kCoding.weights, kRaise);
      }
    });
  }

  static void multiply(const std::byte* panel, int blocks, const std::byte* inputs, int tokens,
                       float* products) {
    std::memset(products, 0, tokens * kRows * sizeof(float));
    with_product(tokens, [&]<typename Product>() {
      add_blocks<Product>({reinterpret_cast<const Block*>(panel), static_cast<size_t>(blocks)},
                          reinterpret_cast<const typename Product::Input*>(inputs), tokens, products);
    });
  }

  static constexpr Matmul kTable{
      kCoding.weights, sizeof(Block), sizeof(typename ManyTokens::Input), pack, unpack, prepare, multiply};

 private:
  static constexpr int kRaise = raise_for<V>(kCoding);

  // Whole bytes need no unpacking, and where it takes only a shift and a mask two tiles may as well each do
  // it.
  static constexpr bool kQuickToUnpack =
      std::has_single_bit<unsigned>(kCoding.bits) && !kCoding.has_levels() && kSums.digits == 1;
  static constexpr int kFewTokens = !kQuickToUnpack     ? kTileTokens
                                    : kCoding.bits == 8 ? INT32_MAX
                                                        : 2 * kTileTokens;

  template <typename Body>
  static void with_product(int tokens, const Body& body) {
    if constexpr (Block::kRandomAccess) {
      if (tokens <= kFewTokens) return body.template operator()<PackedProduct<V, Block>>();
    }
    body.template operator()<ManyTokens>();
  }

  template <typename Product>
  [[gnu::flatten, gnu::noinline]] static void add_blocks(std::span<const Block> panel,
                                                         const typename Product::Input* inputs, size_t tokens,
                                                         float* products) {
    for (const Block& block : panel) {
      Product(block).add({inputs, tokens}, {std::as_bytes(std::span(&block, 1))}, products);
      inputs += tokens;
    }
  }
};

}  // namespace sluice::kernels
