// Only one set of kernels rounds the activations that meet BF16 weights, and it is used only when asked for.
#include <bit>

#include "backends/cpu/cpu_backend.h"
#include "kernels/kernels.h"
#include "tests/unit/backends/random_tensors.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {
namespace {

// To the nearest, ties to even.
float round_to_bfloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::bit_cast<float>((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000);
}

}  // namespace

TEST_CASE("BF16 weights meet unrounded activations, or the nearest BF16 ones under avx512-bf16") {
  constexpr int kRows = 9;
  constexpr int kOutputs = 35;
  const int columns = GENERATE(1, 63, 96, 601);
  std::mt19937 random(1);
  const RandomTensor weights(random, Format::bf16, kOutputs, columns);
  const std::vector<float> inputs = random_floats(random, kRows * columns);

  for (const kernels::KernelSet* set : kernels::supported_kernels()) {
    CAPTURE(set->name, columns);
    const bool rounds = set->name == "avx512-bf16";
    std::vector<float> expected(kRows * kOutputs);
    std::vector<float> line(columns);
    for (int i = 0; i < kRows * kOutputs; ++i) {
      dequantize_row(weights.view(), i % kOutputs, line.data());
      const float* input = &inputs[i / kOutputs * columns];
      for (int j = 0; j < columns; ++j)
        expected[i] += line[j] * (rounds ? round_to_bfloat(input[j]) : input[j]);
    }

    const auto backend = make_cpu_backend({1, std::string(set->name)});
    const auto matrix = backend->make_matrix(weights.view());
    const auto input = backend->make_buffer(kRows, columns);
    const auto output = backend->make_buffer(kRows, kOutputs);
    input->write(kRows, inputs.data());
    REQUIRE(backend->run({{}, {Project{kRows, input.get(), {}, {{{matrix.get()}, output.get()}}}}}, {}));
    std::vector<float> actual(expected.size());
    output->read(kRows, actual.data());
    CHECK(relative_error(actual, expected) < 1e-5);
  }
}

}  // namespace sluice::testing
