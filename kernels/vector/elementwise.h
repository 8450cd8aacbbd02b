// The kernels that pass once over one token's values. kernels/kernels.h says what each computes.
#pragma once

#include <cmath>
#include <numbers>

#include "kernels/kernels.h"
#include "kernels/vector/isa.h"

namespace sluice::kernels {

template <Isa V>
[[gnu::flatten]] void write_strip(Strip<const float> from, int tokens, bool add, Strip<float> to) {
  for (int token = 0; token < tokens; ++token) {
    for (int i = 0; i < kPanelRows<V>; i += V::kLanes) {
      const auto values = load<V>(from[token] + i);
      store<V>(add ? load<V>(to[token] + i) + values : values, to[token] + i);
    }
  }
}

template <Isa V>
[[gnu::flatten]] void rms_norm(const float* input, const float* weights, int size, float epsilon,
                               float* output) {
  const int whole = size / V::kLanes * V::kLanes;
  typename V::Floats squares{};
  for (int i = 0; i < whole; i += V::kLanes)
    squares = V::multiply_add(load<V>(input + i), load<V>(input + i), squares);
  float sum = sum_of<V>(squares);
  for (int i = whole; i < size; ++i) sum += input[i] * input[i];

  const float scale = 1 / std::sqrt(sum / size + epsilon);
  for (int i = 0; i < size; ++i) output[i] = input[i] * scale * weights[i];
}

template <Isa V>
[[gnu::flatten]] void layer_norm(const float* weights, const float* biases, int size, float epsilon,
                                 float* values) {
  const int whole = size / V::kLanes * V::kLanes;
  typename V::Floats sums{};
  for (int i = 0; i < whole; i += V::kLanes) sums += load<V>(values + i);
  float sum = sum_of<V>(sums);
  for (int i = whole; i < size; ++i) sum += values[i];

  const float mean = sum / size;
  for (int i = 0; i < size; ++i) values[i] -= mean;
  rms_norm<V>(values, weights, size, epsilon, values);
  for (int i = 0; i < size; ++i) values[i] += biases[i];
}

// gelu(x) = max(x, 0) - |x| * the normal distribution's tail beyond |x|. The tail is Abramowitz and Stegun's
// formula 26.2.17, which is within 7.5e-8 of what erf gives.
template <Isa V>
[[gnu::flatten]] void gelu(int size, float* values) {
  constexpr float kDensityAtZero = 0.39894228F;
  for (int i = 0; i < size; i += V::kLanes) {
    const auto x = load<V>(values + i);
    const auto distance = V::max(x, -x);
    const auto t = 1 / V::multiply_add(distance, splat<V>(0.2316419F), splat<V>(1));
    auto series = splat<V>(1.330274429F * kDensityAtZero);
    for (const float term : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F})
      series = V::multiply_add(series, t, splat<V>(term * kDensityAtZero));
    const auto tail = series * t * exp2<V>(x * x * (-std::numbers::log2e_v<float> / 2));
    store<V>(V::max(splat<V>(0), x) - distance * tail, values + i);
  }
}

template <Isa V>
[[gnu::flatten]] void gate_silu(const float* gates, int size, float* values) {
  for (int i = 0; i < size; i += V::kLanes) {
    const auto gate = load<V>(gates + i);
    store<V>(load<V>(values + i) * gate / (1 + exp2<V>(gate * -std::numbers::log2e_v<float>)), values + i);
  }
}

}  // namespace sluice::kernels
