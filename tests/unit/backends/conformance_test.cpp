// Holds every op, format and kernel set that this CPU runs to the scalar reference, and to the
// invariant: a row's bits do not depend on the other rows or on the thread count.
#include <numeric>

#include "backends/cpu/cpu_backend.h"
#include "kernels/kernels.h"
#include "tests/unit/backends/random_tensors.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {
namespace {

using Floats = std::vector<float>;

// A back end, and the resources that one test makes on it.
class Device {
 public:
  Device(std::string_view kernels, int threads)
      : backend_(make_cpu_backend({threads, std::string(kernels)})) {}

  const Matrix* matrix(const RandomTensor& tensor) {
    return matrices_.emplace_back(backend_->make_matrix(tensor.view())).get();
  }

  Buffer* buffer(int rows, int columns, const float* values = nullptr) {
    Buffer* buffer = buffers_.emplace_back(backend_->make_buffer(rows, columns)).get();
    if (values != nullptr) buffer->write(rows, values);
    return buffer;
  }

  // Runs the pass, and appends the output's rows to `results`.
  void run(const Pass& pass, const Buffer* output, int rows, int columns, Floats& results) {
    REQUIRE(backend_->run(pass, {}));
    results.resize(results.size() + rows * columns);
    output->read(rows, &results[results.size() - rows * columns]);
  }

  Backend& backend() { return *backend_; }

 private:
  std::unique_ptr<Backend> backend_;
  std::vector<std::unique_ptr<Matrix>> matrices_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
};

// `compute(device, chunk)` gives all rows' results, working on `chunk` rows at a time.
template <typename Compute>
void check_everywhere(int rows, double tolerance, const Compute& compute) {
  Device reference("reference", 1);
  const Floats expected = compute(reference, rows);
  for (const kernels::KernelSet* set : kernels::supported_kernels()) {
    Device one_thread(set->name, 1);
    Device three_threads(set->name, 3);
    const Floats whole = compute(one_thread, rows);
    INFO(set->name);
    // bfloat_test.cpp holds that set's rounding to the usual tolerance.
    CHECK(relative_error(whole, expected) < (set->name == "avx512-bf16" ? 1e-2 : tolerance));
    for (const int chunk : {1, 2, 3, 4, 5, 7, 9, 11, 14}) {
      if (set->name == "reference" && chunk != 7) continue;
      CAPTURE(chunk);
      CHECK((compute(chunk == 7 ? three_threads : one_thread, chunk) == whole));
    }
  }
}

int columns_for(const FormatInfo& format) {
  return format.block_weights == 1 ? 77 : 3 * format.block_weights;
}

void check_product(const RandomTensor& weights, const Floats& inputs) {
  const int outputs = weights.view().rows;
  const int columns = weights.view().columns;
  const int rows = static_cast<int>(inputs.size()) / columns;
  check_everywhere(rows, 1e-5, [&](Device& device, int chunk) {
    const Matrix* matrix = device.matrix(weights);
    Buffer* input = device.buffer(chunk, columns);
    Buffer* output = device.buffer(chunk, outputs);
    Floats results;
    for (int first = 0; first < rows; first += chunk) {
      const int count = std::min(chunk, rows - first);
      input->write(count, &inputs[first * columns]);
      device.run({{}, {Project{count, input, {}, {{{matrix}, output}}}}}, output, count, outputs, results);
    }
    return results;
  });
}

struct AttentionCase {
  int heads;
  int kv_heads;
  int head_size;
  int window;
  bool norms;
  bool adjacent_pairs;
  KvTypes types = {};
};

}  // namespace

TEST_CASE("products match the reference in every format, in any batch") {
  std::mt19937 random(1);
  for (const FormatInfo& format : all_formats()) {
    INFO(format.name);
    const int columns = columns_for(format);
    Floats inputs = random_floats(random, 101 * columns);
    std::fill_n(inputs.begin(), columns, 0.0F);
    check_product(RandomTensor(random, format.format, 37, columns), inputs);
  }
}

TEST_CASE("the largest codes times the largest activations do not overflow") {
  std::mt19937 random(2);
  for (const FormatInfo& format : all_formats()) {
    for (const int fill : {0x00, 0x7F, 0x80, 0xFF}) {
      CAPTURE(format.name, fill);
      const int columns = columns_for(format);
      Floats inputs(14 * columns, 1.0F);
      std::fill_n(inputs.begin(), 7 * columns, -1.0F);
      check_product(RandomTensor(random, format.format, 5, columns, fill), inputs);
    }
  }
}

TEST_CASE("rows of floats that are longer than a cut match the reference, in any batch") {
  constexpr int kColumns = 1085;
  std::mt19937 random(10);
  const Format format = GENERATE(Format::f32, Format::f16, Format::bf16);
  check_product(RandomTensor(random, format, 19, kColumns), random_floats(random, 15 * kColumns));
}

TEST_CASE("a product is the dequantised weights times the activations") {
  std::mt19937 random(3);
  for (const FormatInfo& format : all_formats()) {
    INFO(format.name);
    const int columns = columns_for(format);
    const RandomTensor weights(random, format.format, 40, columns);
    const Floats inputs = random_floats(random, columns);
    Floats expected;
    Floats row(columns);
    for (int i = 0; i < 40; ++i) {
      dequantize_row(weights.view(), i, row.data());
      expected.push_back(std::inner_product(row.begin(), row.end(), inputs.begin(), 0.0));
    }
    Device device("auto", 1);
    Buffer* output = device.buffer(1, 40);
    Floats actual;
    device.run(
        {{},
         {Project{1, device.buffer(1, columns, inputs.data()), {}, {{{device.matrix(weights)}, output}}}}},
        output, 1, 40, actual);
    CHECK(relative_error(actual, expected) < (format.block_weights == 1 ? 1e-5 : 2e-2));
  }
}

TEST_CASE("each row gets its own adapters' products, in any batch") {
  constexpr int kRows = 101;
  constexpr int kInputs = 96;
  constexpr int kOutputs = 37;
  std::mt19937 random(9);
  const RandomTensor weights(random, Format::q8_0, kOutputs, kInputs);
  std::vector<std::pair<RandomTensor, RandomTensor>> pairs;
  for (const auto& [format, rank] : {std::pair{Format::f32, 3}, {Format::f16, 40}, {Format::bf16, 16}}) {
    pairs.emplace_back(RandomTensor(random, format, rank, kInputs),
                       RandomTensor(random, format, kOutputs, rank));
  }
  // The last of these adapts some other matrix.
  const std::vector<std::vector<AdapterScale>> choices = {
      {}, {{0, 1}}, {{1, -2}}, {{0, 0.5}, {1, 1}, {2, 3}}, {{3, 1}}};
  std::vector<Row> rows(kRows);
  for (Row& row : rows) row.adapters = choices[random() % choices.size()];
  const Floats inputs = random_floats(random, kRows * kInputs);

  const auto compute = [&](Device& device, int chunk, bool adapted = true) {
    std::vector<LowRank> low_ranks;
    for (const auto& [down, up] : std::span(pairs).first(adapted ? pairs.size() : 0)) {
      low_ranks.push_back({device.matrix(down), device.matrix(up), 0.25});
    }
    const Linear linear{device.matrix(weights), nullptr, low_ranks};
    Buffer* output = device.buffer(chunk, kOutputs);
    Floats results;
    for (int first = 0; first < kRows; first += chunk) {
      const int count = std::min(chunk, kRows - first);
      const Buffer* input = device.buffer(count, kInputs, &inputs[first * kInputs]);
      device.run({{rows.begin() + first, rows.end()}, {Project{count, input, {}, {{linear, output}}}}},
                 output, count, kOutputs, results);
    }
    return results;
  };
  check_everywhere(kRows, 1e-5, compute);

  Device device("auto", 1);
  const Floats base = compute(device, kRows, false);
  const Floats adapted = compute(device, kRows);
  for (int row = 0; row < kRows; ++row) {
    const bool untouched = rows[row].adapters.empty() || rows[row].adapters[0].adapter == 3;
    const int start = row * kOutputs;
    CHECK(std::equal(base.begin() + start, base.begin() + start + kOutputs, adapted.begin() + start) ==
          untouched);
  }
}

TEST_CASE("an embedding gives back exactly the file's weights") {
  std::mt19937 random(4);
  for (const FormatInfo& format : all_formats()) {
    const int columns = columns_for(format);
    const RandomTensor table(random, format.format, 35, columns);
    Pass pass;
    Floats expected(35 * columns);
    for (int row = 0; row < 35; ++row) {
      pass.rows.push_back({.token = 34 - row, .position = 0, .pages = {}});
      dequantize_row(table.view(), 34 - row, &expected[row * columns]);
    }
    for (const kernels::KernelSet* set : kernels::supported_kernels()) {
      CAPTURE(format.name, set->name);
      Device device(set->name, 2);
      Buffer* output = device.buffer(35, columns);
      pass.ops = {Embed{35, device.matrix(table), output}};
      Floats actual;
      device.run(pass, output, 35, columns, actual);
      CHECK((actual == expected));
    }
  }
}

TEST_CASE("norm, bias, gate and accumulation match the reference") {
  constexpr int kRows = 20;
  constexpr int kColumns = 75;
  constexpr int kOutputs = 50;
  std::mt19937 random(5);
  const RandomTensor up(random, Format::f16, kOutputs, kColumns);
  const RandomTensor gate(random, Format::bf16, kOutputs, kColumns);
  const Floats inputs = random_floats(random, kRows * kColumns, 3);
  const Floats before = random_floats(random, kRows * kOutputs);
  const Floats norm = random_floats(random, kColumns);
  Floats bias = random_floats(random, kOutputs);
  bias[0] = -200;  // where exp(-x) overflows
  check_everywhere(kRows, 1e-5, [&](Device& device, int chunk) {
    const Linear up_linear{device.matrix(up)};
    const Linear gate_linear{device.matrix(gate), device.buffer(1, kOutputs, bias.data())};
    Floats results;
    for (int first = 0; first < kRows; first += chunk) {
      const int count = std::min(chunk, kRows - first);
      Buffer* output = device.buffer(count, kOutputs, &before[first * kOutputs]);
      const Project op{count,
                       device.buffer(count, kColumns, &inputs[first * kColumns]),
                       Norm{device.buffer(1, kColumns, norm.data()), 1e-5F},
                       {{.linear = up_linear, .output = output, .gate = gate_linear, .accumulate = true}}};
      device.run({{}, {op}}, output, count, kOutputs, results);
    }
    return results;
  });
}

TEST_CASE("attention matches the reference, however a sequence is chunked and whatever its pages held") {
  constexpr int kTokens = 170;
  const AttentionCase shape =
      GENERATE(AttentionCase{2, 2, 64, 0, false, true}, AttentionCase{7, 1, 20, 0, true, false},
               AttentionCase{4, 2, 80, 37, false, false}, AttentionCase{1, 1, 256, 5, true, true},
               AttentionCase{3, 1, 128, 0, false, true, {KvType::q8_0, KvType::q8_0}},
               AttentionCase{2, 2, 80, 37, false, false, {KvType::q4_0, KvType::q4_0}},
               AttentionCase{1, 1, 20, 0, false, true, {KvType::q8_0, KvType::f16}},
               AttentionCase{1, 1, 256, 5, false, true, {KvType::f16, KvType::q4_0}});
  CAPTURE(shape.heads, shape.head_size);
  const int width = shape.heads * shape.head_size;
  const int kv_width = shape.kv_heads * shape.head_size;
  const int pairs = shape.head_size / 2;
  std::mt19937 random(6);
  const Floats queries = random_floats(random, kTokens * width, 2);
  const Floats keys = random_floats(random, kTokens * kv_width);
  const Floats values = random_floats(random, kTokens * kv_width);
  const Floats frequencies = random_floats(random, pairs, 0.3F);
  const Floats norm_weights = random_floats(random, shape.head_size);
  const Floats garbage(kTokens * width, NAN);

  // A norm's last bit can tip the rounding of a key to half precision. Codes are multiplied by 16-bit
  // factors.
  const bool coded = shape.types.keys != KvType::f16 || shape.types.values != KvType::f16;
  const double tolerance = coded ? 2e-4 : 1e-5;
  check_everywhere(kTokens, shape.norms ? 1e-3 : tolerance, [&](Device& device, int chunk) {
    std::vector<PageId> pages(pages_for(kTokens));
    std::iota(pages.begin(), pages.end(), 0);
    std::shuffle(pages.begin(), pages.end(), random);
    const auto cache =
        device.backend().make_cache({2, shape.kv_heads, shape.head_size, shape.types}, pages_for(kTokens));
    const Buffer* turns = device.buffer(1, pairs, frequencies.data());
    std::optional<Norm> norm;
    if (shape.norms) norm = Norm{device.buffer(1, shape.head_size, norm_weights.data()), 1e-6F};
    Buffer* q = device.buffer(kTokens, width);
    Buffer* k = device.buffer(kTokens, kv_width);
    Buffer* v = device.buffer(kTokens, kv_width);
    Buffer* angles = device.buffer(kTokens, 2 * pairs);
    Buffer* output = device.buffer(kTokens, width);

    const auto pass = [&](int first, int count) {
      Pass pass{{},
                {RopeAngles{count, turns, angles},
                 RotateAndCache{count, q, k, v, norm, norm, angles, shape.adjacent_pairs, cache.get(), 1}}};
      for (int position = first; position < first + count; ++position)
        pass.rows.push_back({0, position, pages});
      return pass;
    };
    if (chunk % 2 == 1) {
      for (Buffer* buffer : {k, v}) buffer->write(kTokens, garbage.data());
      device.backend().run(pass(0, kTokens), {});
    }
    Floats results;
    for (int first = 0; first < kTokens; first += chunk) {
      const int count = std::min(chunk, kTokens - first);
      q->write(count, &queries[first * width]);
      k->write(count, &keys[first * kv_width]);
      v->write(count, &values[first * kv_width]);
      Pass step = pass(first, count);
      step.ops.emplace_back(Attend{count, q, cache.get(), 1, shape.window, output});
      device.run(step, output, count, width, results);
    }
    return results;
  });
}

TEST_CASE("positions, segments, a layer norm and each activation match the reference") {
  constexpr int kRows = 20;
  constexpr int kWidth = 75;
  const Activation activation = GENERATE(Activation::gelu, Activation::tanh);
  std::mt19937 random(7);
  const RandomTensor tokens(random, Format::f16, kRows, kWidth);
  const RandomTensor positions(random, Format::f32, kRows, kWidth);
  const RandomTensor segments(random, Format::bf16, 2, kWidth);
  const RandomTensor weights(random, Format::f32, 50, kWidth);
  const Floats norm = random_floats(random, 2 * kWidth, 2);
  Floats bias = random_floats(random, 50);
  bias[0] = -1e20F;  // whose square overflows
  check_everywhere(kRows, 1e-5, [&](Device& device, int chunk) {
    const LayerNorm layer_norm{device.buffer(1, kWidth, norm.data()), device.buffer(1, kWidth, &norm[kWidth]),
                               1e-12F};
    const Linear linear{device.matrix(weights), device.buffer(1, 50, bias.data())};
    Buffer* states = device.buffer(chunk, kWidth);
    Buffer* output = device.buffer(chunk, 50);
    Floats results;
    for (int first = 0; first < kRows; first += chunk) {
      const int count = std::min(chunk, kRows - first);
      Pass pass{
          {},
          {Embed{count, device.matrix(tokens), states, device.matrix(positions), device.matrix(segments)},
           Normalize{count, states, layer_norm},
           Project{count, states, {}, {{.linear = linear, .output = output, .activation = activation}}}}};
      for (int row = first; row < first + count; ++row)
        pass.rows.push_back({.token = kRows - 1 - row, .position = row, .pages = {}, .segment = row % 2});
      device.run(pass, output, count, 50, results);
    }
    return results;
  });
}

TEST_CASE("attention in both directions matches the reference, whichever sequences share the pass") {
  constexpr std::array kLengths = {1, 33, 7, 140, 32, 2};
  constexpr int kSequences = kLengths.size();
  constexpr int kWidth = 2 * 20;
  constexpr int kLongest = 140;
  std::mt19937 random(8);
  const Floats values = random_floats(random, (kSequences * kLongest + 2) * kWidth);
  std::vector<PageId> pages(kSequences * pages_for(kLongest));
  std::iota(pages.begin(), pages.end(), 0);
  check_everywhere(kSequences, 1e-5, [&](Device& device, int chunk) {
    const auto cache = device.backend().make_cache({1, 2, 20}, static_cast<int>(pages.size()));
    Floats results;
    for (int first = 0, done = 0; first < kSequences; first += chunk) {
      Pass pass;
      for (int i = first; i < std::min(first + chunk, kSequences); ++i) {
        const auto own = std::span(pages).subspan((i - first) * pages_for(kLongest));
        for (int position = 0; position < kLengths[i]; ++position)
          pass.rows.push_back({.token = 0, .position = position, .pages = own, .length = kLengths[i]});
      }
      const int rows = static_cast<int>(pass.rows.size());
      const auto shifted = [&](int by) { return device.buffer(rows, kWidth, &values[(done + by) * kWidth]); };
      Buffer* queries = shifted(0);
      Buffer* output = device.buffer(rows, kWidth);
      pass.ops = {
          RotateAndCache{.rows = rows,
                         .queries = queries,
                         .keys = shifted(1),
                         .values = shifted(2),
                         .cache = cache.get()},
          Attend{.rows = rows, .queries = queries, .cache = cache.get(), .output = output, .causal = false}};
      device.run(pass, output, rows, kWidth, results);
      done += rows;
    }
    return results;
  });
}

TEST_CASE("an abandoned pass stops between ops") {
  Device device("auto", 2);
  const float frequency = 1;
  const Buffer* frequencies = device.buffer(1, 1, &frequency);
  Buffer* first = device.buffer(1, 2);
  Buffer* second = device.buffer(1, 2);
  int asked = 0;
  CHECK_FALSE(device.backend().run(
      {{{0, 0, {}}}, {RopeAngles{1, frequencies, first}, RopeAngles{1, frequencies, second}}},
      [&] { return ++asked == 2; }));
  Floats cosines(4);
  first->read(1, cosines.data());
  second->read(1, &cosines[2]);
  CHECK(cosines == Floats{1, 0, 0, 0});
}

TEST_CASE("kernels that this CPU lacks are refused, naming those that it has") {
  CHECK_THROWS_WITH(make_cpu_backend({1, "mmx"}), Catch::Matchers::EndsWith("reference"));
}

}  // namespace sluice::testing
