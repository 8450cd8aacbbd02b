// Builds model files byte by byte, so that a test can get any part of one wrong.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/files/checkpoint.h"

namespace sluice::testing {

// A temporary folder, removed with its contents.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// The message of the InputError that `action` throws; empty if it throws none. It must be one short line.
std::string refusal(const std::function<void()>& action);

// Requires a refusal that holds `cause`.
void check_refused(const std::function<void()>& action, std::string_view cause);

// A copy with a few bytes or whole numbers changed within `header_bytes`, or with its end cut off.
std::string mutate(std::string bytes, size_t header_bytes, unsigned seed);

// Reads every tensor, and requires its bytes to be some of the file's.
void check_tensors_within(const Checkpoint& checkpoint, std::string_view file);

template <typename T>
std::string raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// GGUF values: a type id, then the payload.
inline std::string counted(std::string_view text) { return raw<uint64_t>(text.size()).append(text); }
inline std::string u32(uint32_t value) { return raw(4) + raw(value); }
inline std::string f32(float value) { return raw(6) + raw(value); }
inline std::string boolean(bool value) { return raw(7) + raw(value); }
inline std::string text(std::string_view value) { return raw(8) + counted(value); }
inline std::string array(int type, uint64_t count, const std::string& elements) {
  return raw(9) + raw(type) + raw(count) + elements;
}

struct GgufTensor {
  std::string name;
  std::vector<uint64_t> sizes;  // innermost first
  uint32_t type = 0;
  uint64_t offset = 0;
};

struct GgufParts {
  uint32_t version = 3;
  std::map<std::string, std::string> values;
  std::vector<GgufTensor> tensors;
  std::string data;

  // Appends an F32 tensor filled with `value`.
  void add(const std::string& name, const std::vector<uint64_t>& sizes, float value = 1);
  std::string bytes(size_t alignment = 32) const;
};

// Two layers of width 8 and two heads, with a vocabulary of 5. Only enough tensors to open.
GgufParts small_gguf(const std::string& architecture = "llama");

}  // namespace sluice::testing
