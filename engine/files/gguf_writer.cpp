#include "engine/files/gguf_writer.h"

#include <concepts>
#include <vector>

#include "engine/files/gguf.h"

namespace sluice {
namespace {

constexpr uint32_t kVersion = 3;
constexpr size_t kAlignment = 32;  // that of a file which names no other

template <typename T>
constexpr GgufType type_of() {
  if constexpr (std::same_as<T, bool>) return GgufType::boolean;
  if constexpr (std::same_as<T, int32_t>) return GgufType::i32;
  if constexpr (std::same_as<T, uint32_t>) return GgufType::u32;
  if constexpr (std::same_as<T, float>) return GgufType::f32;
  return std::same_as<T, std::string> ? GgufType::string : GgufType::array;
}

template <typename Number>
  requires std::is_arithmetic_v<Number>
void append(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

void append(std::string& bytes, GgufType type) { append(bytes, static_cast<uint32_t>(type)); }

void append(std::string& bytes, std::string_view text) {
  append(bytes, uint64_t{text.size()});
  bytes += text;
}

template <typename T>
void append(std::string& bytes, const std::vector<T>& values) {
  append(bytes, type_of<T>());
  append(bytes, uint64_t{values.size()});
  for (const T& value : values) append(bytes, value);
}

}  // namespace

template <typename T>
void GgufWriter::set(std::string_view key, const T& value) {
  std::string stored;
  append(stored, type_of<T>());
  append(stored, value);
  copy(key, std::as_bytes(std::span(stored)));
}

template void GgufWriter::set(std::string_view, const bool&);
template void GgufWriter::set(std::string_view, const int32_t&);
template void GgufWriter::set(std::string_view, const uint32_t&);
template void GgufWriter::set(std::string_view, const float&);
template void GgufWriter::set(std::string_view, const std::string&);
template void GgufWriter::set(std::string_view, const std::vector<bool>&);
template void GgufWriter::set(std::string_view, const std::vector<int32_t>&);
template void GgufWriter::set(std::string_view, const std::vector<float>&);
template void GgufWriter::set(std::string_view, const std::vector<std::string>&);

void GgufWriter::copy(std::string_view key, std::span<const std::byte> stored) {
  ++key_count_;
  append(keys_, key);
  keys_.append(reinterpret_cast<const char*>(stored.data()), stored.size());
}

void GgufWriter::add_tensor(std::string_view name, const TensorView& tensor) {
  ++tensor_count_;
  append(tensors_, name);
  append(tensors_, uint32_t{tensor.rows == 1 ? 1U : 2U});
  append(tensors_, int64_t{tensor.columns});
  if (tensor.rows != 1) append(tensors_, int64_t{tensor.rows});
  append(tensors_, static_cast<uint32_t>(tensor.format));
  append(tensors_, data_bytes_);
  data_bytes_ += tensor.bytes() + padding(tensor.bytes()).size();
}

std::string GgufWriter::header() const {
  std::string header = "GGUF";
  append(header, kVersion);
  append(header, tensor_count_);
  append(header, key_count_);
  header += keys_ + tensors_;
  return header + padding(header.size());
}

std::string GgufWriter::padding(size_t bytes) {
  std::string zeros((kAlignment - bytes % kAlignment) % kAlignment, '\0');
  return zeros;
}

}  // namespace sluice
