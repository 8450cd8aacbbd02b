#include "engine/quantize/conversion.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/cpu/thread_pool.h"
#include "backends/host.h"
#include "engine/error.h"
#include "engine/files/gguf_config.h"
#include "engine/files/tensor_names.h"
#include "engine/quantize/importance.h"
#include "kernels/quantize/quantize.h"

namespace sluice {
namespace {

constexpr int kWeightsInAPiece = 1 << 22;

// In the order in which a pass reads them, near enough.
std::vector<TensorKey> stored_keys(const Checkpoint& checkpoint) {
  std::vector<TensorKey> keys = tensor_keys(checkpoint.config().layers);
  std::erase_if(keys, [&](TensorKey key) { return !checkpoint.find(key); });
  std::ranges::stable_sort(keys, {}, &TensorKey::layer);
  return keys;
}

// One thread's room for a row.
class RowConverter {
 public:
  RowConverter(const PlannedTensor& tensor, std::span<const float> importance)
      : tensor_(tensor),
        importance_(importance),
        weights_(tensor.source.columns),
        rounded_(tensor.source.columns) {}

  // The error is a NaN if the row cannot be quantised.
  RoundingError convert(int row, std::byte* to) {
    const TensorView& source = tensor_.source;
    dequantize_row(source, source_row(row), weights_.data());
    const double squared_weights =
        std::transform_reduce(weights_.begin(), weights_.end(), weights_.begin(), 0.0F);
    if (tensor_.format == source.format) {
      std::memcpy(to, source.row(source_row(row)), source.row_bytes());
    } else if (tensor_.format == Format::f32) {
      std::memcpy(to, weights_.data(), weights_.size() * sizeof(float));
    } else {
      return {quantize_row(tensor_.format, weights_, importance_, to) ? squared_errors(to) : NAN,
              squared_weights};
    }
    return {0, squared_weights};
  }

 private:
  int source_row(int row) const {
    if (tensor_.head_size == 0) return row;
    const int i = row % tensor_.head_size;
    return row - i + i % 2 * (tensor_.head_size / 2) + i / 2;
  }

  // Measured on what a reader will get.
  float squared_errors(const std::byte* stored) {
    dequantize_row({tensor_.format, 1, tensor_.source.columns, stored}, 0, rounded_.data());
    return std::transform_reduce(
        weights_.begin(), weights_.end(), rounded_.begin(), 0.0F, std::plus(),
        [](float weight, float rounded) { return (weight - rounded) * (weight - rounded); });
  }

  const PlannedTensor& tensor_;
  std::span<const float> importance_;
  std::vector<float> weights_;
  std::vector<float> rounded_;
};

RoundingError write_tensor(const PlannedTensor& tensor, const Checkpoint& checkpoint, cpu::ThreadPool& pool,
                           const Conversion::Output& output) {
  const TensorView& source = tensor.source;
  const size_t row_bytes = tensor.shape().row_bytes();
  const int piece_rows = std::clamp(kWeightsInAPiece / source.columns, 1, source.rows);
  const bool searches =
      tensor.format != source.format && tensor.format != Format::f32 && tensor.format != Format::q8_0;
  const std::vector<float> importance =
      searches ? column_importance(checkpoint, tensor.key, pool) : std::vector<float>(source.columns, 1);
  std::vector<RowConverter> converters(pool.size(), RowConverter(tensor, importance));
  std::vector<std::byte> bytes(piece_rows * row_bytes);
  std::vector<RoundingError> errors(piece_rows);
  RoundingError total;
  for (int first = 0; first < source.rows; first += piece_rows) {
    const int rows = std::min(piece_rows, source.rows - first);
    pool.for_each(rows, [&](int i, int thread) {
      errors[i] = converters[thread].convert(first + i, &bytes[i * row_bytes]);
    });
    for (int i = 0; i < rows; ++i) {
      if (!std::isfinite(errors[i].squared_errors)) throw UnquantizableWeight(tensor.name());
      total += errors[i];
    }
    output.append({reinterpret_cast<const char*>(bytes.data()), rows * row_bytes});
    checkpoint.release({source.row(first), rows * source.row_bytes()});
  }
  output.append(GgufWriter::padding(tensor.shape().bytes()));
  return total;
}

// The same bytes with one weight in each row, so that moving rows moves the weights of a bias.
PlannedTensor as_column(PlannedTensor tensor) {
  std::swap(tensor.source.rows, tensor.source.columns);
  return tensor;
}

}  // namespace

std::string PlannedTensor::name() const { return tensor_name(Naming::gguf, key); }

RoundingError& RoundingError::operator+=(const RoundingError& other) {
  squared_errors += other.squared_errors;
  squared_weights += other.squared_weights;
  return *this;
}

double RoundingError::relative() const {
  return squared_errors == 0 ? 0 : std::sqrt(squared_errors / squared_weights);
}

Conversion::Conversion(const Checkpoint& checkpoint, Metadata metadata)
    : checkpoint_(checkpoint),
      writer_(std::move(metadata.writer)),
      rope_divisors_(std::move(metadata.rope_divisors)) {
  if (rope_divisors_.empty()) return;
  const TensorView divisors{Format::f32, 1, static_cast<int>(rope_divisors_.size())};
  writer_.add_tensor(kRopeDivisorsName, divisors);
}

Conversion Conversion::of_model(const Checkpoint& checkpoint, const Recipe& recipe, Metadata metadata) {
  const ModelConfig& config = checkpoint.config();
  const bool interleaves = config.architecture == "llama" && !config.rope.adjacent_pairs;
  Conversion conversion(checkpoint, std::move(metadata));
  for (const TensorKey key : stored_keys(checkpoint)) {
    if (key.role == Role::pooler && config.pooling != Pooling::rank && !checkpoint.find({Role::classifier}))
      continue;  // left over from pre-training
    PlannedTensor tensor{key, *checkpoint.find(key), choose_format(recipe, checkpoint, key)};
    if (interleaves && (key.role == Role::query || key.role == Role::key)) {
      const int outputs = key.part == Part::bias ? tensor.source.columns : tensor.source.rows;
      if (outputs % config.head_size != 0 || (key.part == Part::bias && tensor.source.rows != 1))
        throw InputError("tensor {} is not made of heads of {}", checkpoint.name_of(key), config.head_size);
      tensor.head_size = config.head_size;
    }
    conversion.add(tensor);
  }
  return conversion;
}

Conversion Conversion::of_matrices(const Checkpoint& checkpoint, const Recipe& recipe, GgufWriter keys) {
  Conversion conversion(checkpoint, {std::move(keys), {}});
  for (const TensorKey key : stored_keys(checkpoint)) {
    const TensorView source = *checkpoint.find(key);
    const Format format = choose_format(recipe, checkpoint, key);
    if (format_info(source.format).block_weights == 1 && format_info(format).block_weights > 1)
      conversion.add({key, source, format});
  }
  return conversion;
}

void Conversion::add(const PlannedTensor& tensor) {
  writer_.add_tensor(tensor.name(), tensor.shape());
  tensors_.push_back(tensor);
}

void Conversion::write(int threads, const Output& output) const {
  cpu::ThreadPool pool(threads > 0 ? threads : usable_cores());
  output.append(writer_.header());
  const std::string_view divisors(reinterpret_cast<const char*>(rope_divisors_.data()),
                                  rope_divisors_.size() * sizeof(float));
  output.append(std::string(divisors) + GgufWriter::padding(divisors.size()));
  for (const PlannedTensor& tensor : tensors_) {
    const bool is_interleaved_bias = tensor.head_size != 0 && tensor.source.rows == 1;
    output.finished(
        tensor, write_tensor(is_interleaved_bias ? as_column(tensor) : tensor, checkpoint_, pool, output));
  }
}

}  // namespace sluice
