// Seeded inputs for the kernels' tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "kernels/blocks.h"

namespace sluice::testing {

inline std::vector<float> random_floats(std::mt19937& random, size_t count, float deviation = 1) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

// Random bits, or all the same byte, with sane numbers wherever the format keeps a float.
class RandomTensor {
 public:
  RandomTensor(std::mt19937& random, Format format, int rows, int columns, int fill = -1)
      : view_{format, rows, columns} {
    bytes_.resize(view_.bytes() + 1);
    view_.data = bytes_.data() + 1;  // files promise no alignment
    for (std::byte& byte : bytes_) byte = static_cast<std::byte>(fill < 0 ? random() : fill);
    for (size_t block = 1; block < bytes_.size(); block += format_info(format).block_bytes) {
      const std::vector<float> numbers = random_floats(random, 2, 0.1F);
      set_floats(numbers[0], numbers[1], &bytes_[block]);
    }
  }

  const TensorView& view() const { return view_; }

 private:
  void set_floats(float first, float second, std::byte* block) const {
    const Half halves[] = {Half::from(first), Half::from(second)};
    switch (view_.format) {
      case Format::f32: std::memcpy(block, &first, 4); break;
      case Format::bf16: std::memcpy(block, reinterpret_cast<const char*>(&first) + 2, 2); break;
      case Format::q4_1:
      case Format::q5_1:
      case Format::q4_k:
      case Format::q5_k: std::memcpy(block, halves, 4); break;
      case Format::q2_k: std::memcpy(block + offsetof(Q2_K, scale), halves, 4); break;
      case Format::q3_k:
      case Format::q6_k:
      case Format::tq1_0:
      case Format::tq2_0: std::memcpy(block + format_info(view_.format).block_bytes - 2, halves, 2); break;
      case Format::iq1_m:
        block[sizeof(IQ1_M) - 1] = (block[sizeof(IQ1_M) - 1] & std::byte{0x8F}) | std::byte{0x20};
        break;
      case Format::mxfp4: *block = static_cast<std::byte>(120 + halves[0].bits % 4); break;
      case Format::nvfp4: break;
      default: std::memcpy(block, halves, 2);
    }
  }

  TensorView view_;
  std::vector<std::byte> bytes_;
};

// The largest difference, as a share of the largest expected value. Infinite if there is a NaN.
inline double relative_error(const std::vector<float>& actual, const std::vector<float>& expected) {
  double error = 0;
  double largest = 1e-30;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double difference = std::abs(actual.at(i) - expected[i]);
    error = std::isnan(difference) ? INFINITY : std::max(error, difference);
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  return error / largest;
}

}  // namespace sluice::testing
