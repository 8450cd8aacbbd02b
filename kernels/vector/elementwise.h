// The kernels that pass once over one token's values. kernels/kernels.h says what each computes.
#pragma once

#include <cmath>
#include <numbers>

#include "kernels/kernels.h"
#include "kernels/vector/isa.h"

namespace sluice::kernels {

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
[[gnu::flatten]] void gate_silu(const float* gates, int size, float* values) {
  for (int i = 0; i < size; i += V::kLanes) {
    const auto gate = load<V>(gates + i);
    store<V>(load<V>(values + i) * gate / (1 + exp2<V>(gate * -std::numbers::log2e_v<float>)), values + i);
  }
}

template <Isa V>
[[gnu::flatten]] void cache(const float* key, const float* value, HeadLayout layout, int token, Half* head) {
  for (int first = 0; first < layout.head_size; first += V::kLanes) {
    const int count = std::min(V::kLanes, layout.head_size - first);
    const auto store_finite = [&](const float* from, Half* to) {
      typename V::Floats numbers{};
      if (count == V::kLanes) {
        numbers = load<V>(from);
      } else {
        std::memcpy(&numbers, from, count * sizeof(float));
      }
      V::store(V::max(V::min(numbers, splat<V>(Half::kMax)), splat<V>(-Half::kMax)), to);
    };
    store_finite(value + first, head + layout.value(token, first));
    Half keys[V::kLanes];
    store_finite(key + first, keys);
    for (int i = 0; i < count; ++i) head[HeadLayout::key(token, first + i)] = keys[i];
  }
}

}  // namespace sluice::kernels
