#include "engine/model/weights.h"

#include "engine/error.h"
#include "engine/files/tensor_names.h"
#include "engine/model/adapter_weights.h"

namespace sluice {

Format WeightLoader::format_for(const TensorView& tensor) const {
  const Format wanted = options_.quantize.value_or(tensor.format);
  const bool full_precision = format_info(tensor.format).block_weights == 1;
  return full_precision && tensor.columns % format_info(wanted).block_weights == 0 ? wanted : tensor.format;
}

void WeightLoader::check_fits(size_t free_bytes) const {
  if (config().head_size > backend_.largest_head_size()) {
    throw InputError("a head size of {} is over the limit of {}", config().head_size,
                     backend_.largest_head_size());
  }
  size_t bytes = 0;
  for (const TensorKey key : tensor_keys(config().layers)) {
    if (const auto tensor = checkpoint_.find(key))
      bytes += TensorView{format_for(*tensor), tensor->rows, tensor->columns}.bytes();
  }
  if (bytes > free_bytes) {
    throw InputError(
        "the weights need {} MiB of memory and {} MiB is free: use a smaller or more quantised model",
        bytes >> 20, free_bytes >> 20);
  }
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
  weights_.matrices.push_back(backend_.make_matrix(tensor, format_for(tensor)));
  checkpoint_.release({tensor.data, tensor.bytes()});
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
