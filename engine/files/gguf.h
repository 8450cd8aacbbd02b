// A GGUF file, version 2 or 3: typed metadata, and tensors by name.
//
// The constructor checks that every value and tensor lies within the file. Strings and tensors are
// views of the mapping, valid while the GgufFile lives.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/error.h"
#include "engine/files/mapped_file.h"
#include "engine/files/named_tensors.h"

namespace sluice {

// Of a value, by GGUF's numbers.
enum class GgufType : uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

class GgufFile {
 public:
  // Throws InputError, naming the file and its fault.
  explicit GgufFile(const std::filesystem::path& path);

  bool has(std::string_view key) const { return values_.contains(key); }

  // T is bool, int, float or std::string_view, or a std::vector of one of them. An integer
  // of any width is an int if it fits, and any number is a float. A value of another type throws
  // InputError, naming the key.
  template <typename T>
  std::optional<T> find(std::string_view key) const;

  // The same, for a key that must be there.
  template <typename T>
  T get(std::string_view key) const {
    std::optional<T> value = find<T>(key);
    if (!value) throw InputError("{} is missing", key);
    return *std::move(value);
  }

  // By key, as stored: a type, then its bytes.
  using Values = std::map<std::string_view, std::span<const std::byte>>;

  const Values& values() const { return values_; }
  const NamedTensors& tensors() const { return tensors_; }
  const MappedFile& mapping() const { return mapping_; }

 private:
  void parse();

  MappedFile mapping_;
  Values values_;
  NamedTensors tensors_;
};

}  // namespace sluice
