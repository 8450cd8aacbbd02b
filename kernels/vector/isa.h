// What an instruction set supplies, and the small vector functions that are built on that.
//
// Everything in this folder is a template on the instruction set, whose type is private to the one
// file compiled for it. So the linker cannot hand an AVX-512 copy of a function to an AVX2 CPU.
// Plain arithmetic uses the operators of GCC's and Clang's vector types.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/half.h"

namespace sluice::kernels {

// A quad is four bytes, from four consecutive columns, in one 32-bit lane.
template <typename V>
concept Isa = requires(typename V::Floats floats, typename V::Ints ints, Half* halves, const BFloat* bfloats,
                       int8_t* bytes, const uint8_t* table, const uint32_t* words, const int32_t* indexes) {
  V::kLanes;
  V::kPartialBits;  // the width in which `dot` adds: 32, or 16 with wrapping
  V::kSignedCodes;  // whether `dot` takes its codes as signed

  V::load(halves);
  V::load(bfloats);
  V::load(table);  // a byte to a lane
  V::store(floats, halves);
  V::store(ints, bytes);

  V::multiply_add(floats, floats, floats);
  V::min(floats, floats);  // these two give the second if either is NaN
  V::max(floats, floats);
  V::round(floats);

  V::lookup(table, ints);     // for each byte, its entry of 16
  V::gather(words, indexes);  // for each lane, its word

  V::dot(ints, ints);               // each quad of codes . the one quad of signed inputs, as a partial sum
  V::dot(ints, ints, ints);         // a partial sum + that
  V::partial(0, 0);                 // a lane of partial sum, from the sums for a quad's two halves
  V::multiplier(ints);              // numbers of 16 bits, in the form that `add_scaled` takes
  V::add_scaled(ints, ints, ints);  // total + partial sum * multiplier
  V::dot_pairs(ints, ints, ints);   // total + a pair of 16-bit integers . another
};

template <size_t kBytes, typename Element>
struct VectorOf {
  typedef Element Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs this
};

// A vector seen as other elements.
template <Isa V, typename Element>
using Lanes = typename VectorOf<sizeof(typename V::Ints), Element>::Type;

inline constexpr int kCacheLine = 64;

// How far ahead of their use weights are asked for: enough to cover memory's latency at full speed.
inline constexpr int kPrefetchBytes = 4096;

// A register tile is 6 tokens by 2 vectors: 12 sums, enough to hide the units' latency.
inline constexpr int kTileTokens = 6;
inline constexpr int kPanelVectors = 2;

// Each lane works on its own row of weights, so no sum runs across lanes.
template <Isa V>
inline constexpr int kPanelRows = kPanelVectors * V::kLanes;

template <Isa V, typename Number>
typename V::Floats load(const Number* from) {
  if constexpr (std::same_as<Number, float>) {
    typename V::Floats values;
    std::memcpy(&values, from, sizeof(values));
    return values;
  } else {
    return V::load(from);
  }
}

template <Isa V>
void store(typename V::Floats values, float* to) {
  std::memcpy(to, &values, sizeof(values));
}

template <Isa V>
typename V::Ints load_ints(const void* from) {
  typename V::Ints values;
  std::memcpy(&values, from, sizeof(values));
  return values;
}

template <Isa V>
void store_ints(typename V::Ints values, void* to) {
  std::memcpy(to, &values, sizeof(values));
}

template <Isa V>
typename V::Floats splat(float value) {
  return value - typename V::Floats{};  // adding would cost an instruction, to turn -0 into 0
}

template <Isa V>
typename V::Ints splat_quad(const void* from) {
  int32_t quad = 0;
  std::memcpy(&quad, from, sizeof(quad));
  return typename V::Ints{} + quad;
}

template <Isa V>
typename V::Floats to_floats(typename V::Ints values) {
  return __builtin_convertvector(values, typename V::Floats);
}

template <Isa V>
typename V::Ints lane_numbers() {
  typename V::Ints numbers{};
  for (int lane = 0; lane < V::kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

// Combines the lanes pairwise, in a fixed order.
template <Isa V, typename Vector, typename Combine>
auto reduce(Vector values, Combine combine) {
  for (int distance = V::kLanes / 2; distance > 0; distance /= 2) {
    Vector partners{};
    for (int lane = 0; lane < V::kLanes; ++lane) partners[lane] = values[lane ^ distance];
    values = combine(values, partners);
  }
  return values[0];
}

template <Isa V>
float sum_of(typename V::Floats values) {
  return reduce<V>(values, [](auto a, auto b) { return a + b; });
}

template <Isa V>
float max_of(typename V::Floats values) {
  return reduce<V>(values, V::max);
}

// 2 to the power x, within 2 units in the last place. Exactly 1 at 0, and exactly 0 from -127 down.
// Several vectors go through each step together, since one alone would wait for its long chain.
template <Isa V, int kCount>
void exp2_in_place(typename V::Floats (&xs)[kCount]) {
  typename V::Ints wholes[kCount];
  typename V::Floats fractions[kCount];
  for (int i = 0; i < kCount; ++i) {
    const auto x = V::min(splat<V>(127), V::max(splat<V>(-127), xs[i]));
    wholes[i] = V::round(x);
    fractions[i] = x - to_floats<V>(wholes[i]);
    xs[i] = splat<V>(1.5403530e-4F);
  }
  // The Taylor series of exp(fraction * ln 2), for a fraction of at most a half.
  for (const float term : {1.3333558e-3F, 9.6181291e-3F, 5.5504109e-2F, 2.4022651e-1F, 6.9314718e-1F, 1.0F}) {
    for (int i = 0; i < kCount; ++i) xs[i] = V::multiply_add(xs[i], fractions[i], splat<V>(term));
  }
  for (int i = 0; i < kCount; ++i) xs[i] *= typename V::Floats((wholes[i] + 127) << 23);
}

template <Isa V>
typename V::Floats exp2(typename V::Floats x) {
  typename V::Floats xs[] = {x};
  exp2_in_place<V>(xs);
  return xs[0];
}

// Calls `body(std::integral_constant<int, count>)`, for a count from 1 to kMost.
template <int kMost, typename Body>
[[gnu::always_inline]] inline void with_constant(int count, const Body& body) {
  if constexpr (kMost > 1) {
    if (count < kMost) return with_constant<kMost - 1>(count, body);
  }
  body(std::integral_constant<int, kMost>{});
}

// Cuts `count` things into tiles of at most kMost, and calls `body(size as a constant, first)` for
// each. The last two share what is left, since a tile of one or two leaves the units idle.
template <int kMost, typename Body>
[[gnu::always_inline]] inline void for_each_tile(int count, const Body& body) {
  for (int first = 0; first < count;) {
    const int left = count - first;
    const int size = left >= 2 * kMost ? kMost : left > kMost ? (left + 1) / 2 : left;
    with_constant<kMost>(size, [&](auto constant) { body(constant, first); });
    first += size;
  }
}

}  // namespace sluice::kernels
