#include "engine/model/weights.h"

#include <algorithm>

#include "backends/host.h"
#include "engine/error.h"
#include "engine/files/tensor_names.h"
#include "engine/model/adapter_weights.h"

namespace sluice {
namespace {

constexpr size_t kWorkingBytes = 200'000'000;  // activations, logits, the tokenizer and requests
constexpr int kModestContext = 4096;

}  // namespace

size_t WeightLoader::matrix_bytes() const {
  size_t bytes = 0;
  for (const TensorKey key : tensor_keys(config().layers)) {
    const std::optional<TensorView> tensor = checkpoint_.find(key);
    if (tensor && tensor->rows > 1) bytes += backend_.matrix_bytes(*tensor);
  }
  return bytes;
}

void WeightLoader::plan_memory(size_t page_bytes) {
  if (config().head_size > backend_.largest_head_size()) {
    throw InputError("a head size of {} is over the limit of {}", config().head_size,
                     backend_.largest_head_size());
  }
  const size_t free = available_memory();
  const size_t weights = matrix_bytes();
  if (!options_.memory.mapping && weights > free) {
    throw InputError(
        "the weights need {} MiB of memory and {} MiB is free: drop --no-mmap to run from the file",
        weights >> 20, free >> 20);
  }

  // Weights left in the file are slow, so what nobody asked for gets at most an eighth of the memory.
  const size_t working = std::min(kWorkingBytes, free / 8);
  size_t cache =
      std::min(pages_for(std::min(kModestContext, config().trained_context)) * page_bytes, free / 8);
  if (const int tokens = options_.memory.context_tokens; tokens > 0) {
    const size_t asked = (tokens + size_t{kPageTokens} - 1) / kPageTokens * page_bytes;
    // The cache may never fill, so it does not push out weights that would otherwise all fit.
    const size_t others = working + (weights + cache + working <= free ? weights : 0);
    if (asked + others <= free) {
      cache = asked;
    } else {
      options_.warn(fmt::format(
          "a context of {} tokens takes {} MiB when full, and {} MiB is left for it: lower --ctx-size",
          tokens, asked >> 20, (free - others) >> 20));
    }
  }

  const size_t room = free - working - cache;
  if (weights <= room || !options_.memory.mapping) return;
  bytes_to_leave_ = weights - room;
  options_.warn(
      fmt::format("{} of {} MiB of weights do not fit beside {} MiB of KV, and are read from the file at "
                  "each use, which is "
                  "slow: a smaller model or --ctx-size avoids it",
                  bytes_to_leave_ >> 20, weights >> 20, cache >> 20));
}

TensorView WeightLoader::take(TensorKey key, int rows, int columns) {
  const std::optional<TensorView> tensor = checkpoint_.find(key);
  const std::string name = checkpoint_.name_of(key);
  if (!tensor) throw InputError("the model has no tensor '{}'", name);
  if (tensor->rows != rows || tensor->columns != columns) {
    throw InputError("tensor '{}' is {} by {}, but the model's config makes it {} by {}", name, tensor->rows,
                     tensor->columns, rows, columns);
  }
  used_.insert(name);
  return *tensor;
}

const Matrix* WeightLoader::matrix(TensorKey key, int rows, int columns) {
  const TensorView tensor = take(key, rows, columns);
  const Copying copying{bytes_to_leave_, [&](std::span<const std::byte> part) { checkpoint_.release(part); }};
  weights_.matrices.push_back(backend_.make_matrix(tensor, copying));
  bytes_to_leave_ -= std::min(bytes_to_leave_, weights_.matrices.back()->bytes());
  return weights_.matrices.back().get();
}

const Buffer* WeightLoader::vector(std::span<const float> values) {
  weights_.vectors.push_back(backend_.make_buffer(1, static_cast<int>(values.size())));
  weights_.vectors.back()->write(1, values.data());
  return weights_.vectors.back().get();
}

const Buffer* WeightLoader::vector(TensorKey key, int size) {
  const TensorView tensor = take(key, 1, size);
  std::vector<float> values(size);
  dequantize_row(tensor, 0, values.data());
  checkpoint_.release({tensor.data, tensor.bytes()});
  return vector(values);
}

Linear WeightLoader::linear(Role role, int layer, int outputs, int inputs) {
  const TensorKey bias{role, layer, Part::bias};
  float scale = 1;
  if (const TensorKey key{role, layer, Part::scale}; has(key)) dequantize_row(take(key, 1, 1), 0, &scale);
  if (const TensorKey key{role, layer, Part::input_scale}; has(key)) take(key, 1, 1);
  return {matrix({role, layer}, outputs, inputs), has(bias) ? vector(bias, outputs) : nullptr,
          load_low_ranks(options_.adapters, {{role, layer}, outputs, inputs}, config(), backend_, weights_),
          scale};
}

Linear WeightLoader::tied_output(const Matrix* embedding) {
  const AdaptedMatrix output{{Role::output}, config().vocabulary_size, config().width};
  return {embedding, nullptr, load_low_ranks(options_.adapters, output, config(), backend_, weights_)};
}

Norm WeightLoader::norm(Role role, int layer, int size) {
  return {vector({role, layer}, size), config().norm_epsilon};
}

LayerNorm WeightLoader::layer_norm(Role role, int layer, int size) {
  return {vector({role, layer}, size), vector({role, layer, Part::bias}, size), config().norm_epsilon};
}

void WeightLoader::check_all_used() const {
  for (const TensorKey key : tensor_keys(config().layers)) {
    if (has(key) && !used_.contains(checkpoint_.name_of(key))) {
      throw InputError("tensor '{}' has no use in a {} model", checkpoint_.name_of(key),
                       config().architecture);
    }
  }
}

}  // namespace sluice
