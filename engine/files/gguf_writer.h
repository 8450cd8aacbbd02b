// Lays out a GGUF file, version 3. The file is `header()`, and then the bytes of each tensor in the order
// of adding, each followed by its `padding`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "kernels/format.h"

namespace sluice {

class GgufWriter {
 public:
  // T is bool, int32_t, uint32_t, float or std::string, or a std::vector of one of them. Readers insist on
  // the type that the specification gives a key. A key may be set once.
  template <typename T>
  void set(std::string_view key, const T& value);
  // `stored` is a type and a value, as another file holds them.
  void copy(std::string_view key, std::span<const std::byte> stored);

  // Only the tensor's format and shape are read. One of a single row is stored as a vector.
  void add_tensor(std::string_view name, const TensorView& tensor);

  std::string header() const;
  // Of the whole file.
  uint64_t bytes() const { return header().size() + data_bytes_; }

  // The zeros that follow a part of this size.
  static std::string padding(size_t bytes);

 private:
  uint64_t key_count_ = 0;
  uint64_t tensor_count_ = 0;
  std::string keys_;
  std::string tensors_;
  uint64_t data_bytes_ = 0;
};

}  // namespace sluice
