// Attention over contexts of several cuts: its accuracy in each type, and how its work is shared.
#include <numeric>

#include "backends/cpu/attention_plan.h"
#include "backends/cpu/cpu_backend.h"
#include "kernels/kernels.h"
#include "tests/unit/backends/random_tensors.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {
namespace {

using enum KvType;
using cpu::AttentionPlan;
using kernels::kCutPages;
using kernels::kCutTokens;
using Floats = std::vector<float>;
using Pages = std::vector<PageId>;

Pages first_pages(int count) {
  Pages pages(count);
  std::iota(pages.begin(), pages.end(), 0);
  return pages;
}

// The first `shared` pages of `parent`, and then new ones, `count` in all.
Pages fork(const Pages& parent, int shared, int count, PageId& next_page) {
  Pages pages(parent.begin(), parent.begin() + shared);
  while (std::ssize(pages) < count) pages.push_back(next_page++);
  return pages;
}

// One layer of cache, with one KV head.
class Layer {
 public:
  Layer(std::string_view kernels, int threads, int head_size, KvTypes types, int pages)
      : shape_{1, 1, head_size, types},
        backend_(make_cpu_backend({threads, std::string(kernels)})),
        cache_(backend_->make_cache(shape_, pages)) {}

  // From the start of page 0.
  void fill(const Floats& keys, const Floats& values) {
    const int tokens = static_cast<int>(keys.size()) / shape_.head_size;
    const Pages pages = first_pages(pages_for(tokens));
    const auto key_rows = buffer(tokens, keys);
    const auto value_rows = buffer(tokens, values);
    Pass pass{{},
              {RotateAndCache{.rows = tokens,
                              .queries = key_rows.get(),
                              .keys = key_rows.get(),
                              .values = value_rows.get(),
                              .cache = cache_.get()}}};
    for (int position = 0; position < tokens; ++position) pass.rows.push_back({0, position, pages});
    backend_->run(pass, {});
  }

  Floats attend(const std::vector<Row>& rows, std::span<const float> queries, int window = 0) {
    const int count = static_cast<int>(rows.size());
    const auto input = buffer(count, queries);
    const auto output = buffer(count, queries);
    backend_->run({rows, {Attend{count, input.get(), cache_.get(), 0, window, output.get()}}}, {});
    Floats results(queries.size());
    output->read(count, results.data());
    return results;
  }

  std::vector<std::byte> saved_page(int tokens) const {
    std::vector<std::byte> bytes(backend_->page_bytes(shape_));
    cache_->read_page(0, tokens, bytes.data());
    return bytes;
  }

 private:
  std::unique_ptr<Buffer> buffer(int rows, std::span<const float> values) {
    auto made = backend_->make_buffer(rows, static_cast<int>(values.size()) / rows);
    made->write(rows, values.data());
    return made;
  }

  KvShape shape_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<KvCache> cache_;
};

// The definition, for queries [heads, size] that see every token.
Floats exact_attention(const Floats& queries, const Floats& keys, const Floats& values, int size) {
  Floats results;
  for (auto query = queries.begin(); query != queries.end(); query += size) {
    std::vector<double> sums(size);
    double total = 0;
    for (size_t first = 0; first < keys.size(); first += size) {
      const double weight =
          std::exp(std::inner_product(query, query + size, &keys[first], 0.0) / std::sqrt(size));
      total += weight;
      for (int i = 0; i < size; ++i) sums[i] += weight * values[first + i];
    }
    for (const double sum : sums) results.push_back(sum / total);
  }
  return results;
}

// As a share of the expected values' root mean square.
double typical_error(const Floats& actual, const Floats& expected) {
  double squares = 0;
  for (size_t i = 0; i < expected.size(); ++i) squares += std::pow(actual[i] - expected[i], 2);
  return std::sqrt(squares / std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
}

AttentionPlan plan_for(const std::vector<Row>& rows, const AttentionPlan::Shape& shape) {
  return {{static_cast<int>(rows.size()), nullptr, nullptr, 0, 0, nullptr}, rows, shape};
}

int pages_read(const AttentionPlan& plan) {
  int pages = 0;
  for (const AttentionPlan::Visit& visit : plan.visits) pages += visit.pages.size();
  return pages;
}

}  // namespace

TEST_CASE("attention is as close to its definition as the cache's types allow") {
  constexpr int kTokens = 2 * kCutTokens + 77;
  const int size = GENERATE(20, 64, 96, 128);
  std::mt19937 random(1);
  const Floats queries = random_floats(random, 8 * size);
  const Floats keys = random_floats(random, kTokens * size);
  const Floats values = random_floats(random, kTokens * size);
  const Floats expected = exact_attention(queries, keys, values, size);
  const Pages pages = first_pages(pages_for(kTokens));
  // Of rounding normal numbers: a step / sqrt(12), where 32 of them reach about 2.4 deviations.
  const auto noise = [](KvType type) {
    return type == f16 ? 2.1e-4 : 2.4 / (type == q8_0 ? 128 : 8) / std::sqrt(12);
  };
  for (const kernels::KernelSet* set : kernels::supported_kernels()) {
    for (const KvTypes types : {KvTypes{f16, f16}, {q8_0, q8_0}, {q4_0, q4_0}, {q4_0, f16}, {q8_0, q4_0}}) {
      CAPTURE(set->name, size, name_of(types.keys), name_of(types.values));
      Layer layer(set->name, 1, size, types, pages_for(kTokens));
      layer.fill(keys, values);
      CHECK(typical_error(layer.attend({{0, kTokens - 1, pages}}, queries), expected) <
            1.3 * std::hypot(noise(types.keys), noise(types.values)));
    }
  }
}

TEST_CASE("an outlier does not round the rest of its head to zero") {
  constexpr int kSize = 64;
  std::mt19937 random(2);
  Floats value = random_floats(random, kSize);
  value[5] = 25;  // as it is, one step of 4 bits would be three deviations of the others
  Layer layer("auto", 1, kSize, {f16, q4_0}, 1);
  layer.fill(value, value);
  Floats output = layer.attend({{0, 0, first_pages(1)}}, value);
  output[5] = value[5] = 0;
  CHECK(typical_error(output, value) < 0.3);
}

TEST_CASE("a row's bits are the same alone and among rows that share its pages, on any number of threads") {
  constexpr int kSize = 40;
  constexpr int kMostPages = 3 * kCutPages + 3;
  const int seed = GENERATE(range(0, 18));
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const KvTypes types{static_cast<KvType>(seed % 3), static_cast<KvType>(seed / 3 % 3)};
  const int width = (1 + below(4)) * kSize;
  const int window = seed % 4 == 3 ? 1 + below(2 * kCutTokens) : 0;

  PageId page_count = 0;
  std::vector<Pages> sequences = {fork({}, 0, kMostPages, page_count)};
  for (int more = below(5); more > 0; --more) {
    const Pages& parent = sequences[below(std::ssize(sequences))];
    const int shared = std::max(below(std::ssize(parent)), below(std::ssize(parent)));
    sequences.push_back(fork(parent, shared, shared + 1 + below(kMostPages - shared), page_count));
  }
  std::vector<Row> rows;
  for (const Pages& pages : sequences) {
    const int end = static_cast<int>(pages.size()) * kPageTokens - below(kPageTokens);
    for (int i = std::max(0, end - (below(3) == 0 ? 40 : 1)); i < end; ++i) rows.push_back({0, i, pages});
  }
  std::shuffle(rows.begin(), rows.end(), random);
  const Floats keys = random_floats(random, page_count * kPageTokens * kSize);
  const Floats values = random_floats(random, keys.size());
  const Floats queries = random_floats(random, rows.size() * width, 3);

  for (const kernels::KernelSet* set : kernels::supported_kernels()) {
    if (set->name == "reference" && rows.size() > 5) continue;
    Floats alone;
    for (const int threads : {1, 2, 7}) {
      CAPTURE(seed, set->name, threads);
      Layer layer(set->name, threads, kSize, types, page_count);
      layer.fill(keys, values);
      while (alone.size() < queries.size()) {
        const Floats one =
            layer.attend({rows[alone.size() / width]}, {&queries[alone.size()], size_t(width)}, window);
        alone.insert(alone.end(), one.begin(), one.end());
      }
      CHECK((layer.attend(rows, queries, window) == alone));
    }
  }
}

TEST_CASE("the whole cuts of a shared prefix are read once, whatever the order of the rows") {
  constexpr int kPages = 5 * kCutPages;
  PageId next_page = 0;
  const Pages root = fork({}, 0, kPages, next_page);
  const Pages branch = fork(root, 2 * kCutPages + 1, kPages, next_page);
  const Pages stranger = fork({}, 0, kPages, next_page);
  std::vector<Pages> sequences;
  sequences.reserve(40);
  for (int i = 0; i < 40; ++i)
    sequences.push_back(fork(i % 2 == 0 ? root : branch, 4 * kCutPages, kPages, next_page));
  sequences[7] = stranger;
  std::vector<Row> rows;
  rows.reserve(sequences.size());
  for (const Pages& pages : sequences) rows.push_back({0, kPages * kPageTokens - 1, pages});

  const int threads = GENERATE(1, 16);
  // Two cuts for all, two for each branch, one for each sequence, and the stranger's five.
  CHECK(pages_read(plan_for(rows, {8, 4, threads})) == (2 + 2 * 2 + 39 + 5) * kCutPages);
}

TEST_CASE("one deep row is split among more threads than there are KV heads") {
  const Pages pages = first_pages(16 * kCutPages);
  const std::vector<Row> rows = {{0, 16 * kCutTokens - 1, pages}};
  const AttentionPlan split = plan_for(rows, {2, 7, 16});
  CHECK(split.tasks.size() == 16);
  CHECK(split.merges.size() == 1);
  CHECK(pages_read(split) == 16 * kCutPages);
  CHECK(plan_for(rows, {32, 1, 2}).merges.empty());
}

TEST_CASE("the summaries that wait for a merge take bounded memory") {
  const Pages pages = first_pages(512 * kCutPages);
  std::vector<Row> rows;
  for (int i = 1; i <= 256; ++i) rows.push_back({0, 512 * kCutTokens - i, pages});
  CHECK(plan_for(rows, {8, 4, 256}).parts * 8 * 4 * sizeof(kernels::Summary) < 40 << 20);
}

TEST_CASE("a saved page has the size of its types, and nothing of the tokens that it held before") {
  constexpr int kSize = 64;
  const auto [type, bits] = GENERATE(std::pair{f16, 16.0}, std::pair{q8_0, 8.5}, std::pair{q4_0, 4.5});
  std::mt19937 random(3);
  const Floats stale = random_floats(random, kPageTokens * kSize);
  const Floats own = random_floats(random, 5 * kSize);
  for (const kernels::KernelSet* set : kernels::supported_kernels()) {
    CAPTURE(set->name, name_of(type));
    Layer used(set->name, 1, kSize, {type, type}, 1);
    Layer fresh(set->name, 1, kSize, {type, type}, 1);
    used.fill(stale, stale);
    used.fill(own, own);
    fresh.fill(own, own);
    CHECK((used.saved_page(5) == fresh.saved_page(kPageTokens)));
    CHECK(used.saved_page(5).size() == 2 * kPageTokens * kSize * bits / 8);
  }
}

}  // namespace sluice::testing
