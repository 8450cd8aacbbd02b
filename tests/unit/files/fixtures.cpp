#include "tests/unit/files/fixtures.h"

#include <array>
#include <cstdlib>
#include <fstream>
#include <random>

#include "engine/error.h"
#include "engine/files/tensor_names.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "sluice-files-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Scratch::write(const std::string& name, std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::filesystem::remove(file);  // an earlier version may still be mapped
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    std::string message = error.what();
    CHECK(message.find('\n') == std::string::npos);
    CHECK(message.size() < 1000);
    return message;
  }
  return "";
}

void check_refused(const std::function<void()>& action, std::string_view cause) {
  const std::string message = refusal(action);
  CAPTURE(message, cause);
  CHECK(message.find(cause) != std::string::npos);
}

std::string mutate(std::string bytes, size_t header_bytes, unsigned seed) {
  constexpr std::array<uint64_t, 7> kExtremes{0, 1, 0x7FFFFFFF, 0xFFFFFFFF, 1ULL << 32, 1ULL << 63, ~0ULL};
  std::mt19937 random(seed);
  for (auto changes = 1 + random() % 3; changes > 0; --changes) {
    const size_t place = random() % (header_bytes - 8);
    const size_t width = random() % 2 == 0 ? 4 : 8;
    switch (random() % 3) {
      case 0: bytes[place] = static_cast<char>(random()); break;
      case 1: bytes[place] = static_cast<char>(bytes[place] ^ (1 << (random() % 4))); break;
      default: bytes.replace(place, width, raw(kExtremes.at(random() % kExtremes.size())), 0, width);
    }
  }
  if (random() % 8 == 0) bytes.resize(random() % bytes.size());
  return bytes;
}

void check_tensors_within(const Checkpoint& checkpoint, std::string_view file) {
  for (const TensorKey key : tensor_keys(checkpoint.config().layers)) {
    if (const auto tensor = checkpoint.find(key)) {
      const std::string_view bytes(reinterpret_cast<const char*>(tensor->data), tensor->bytes());
      CHECK(file.find(bytes) != std::string::npos);
    }
  }
}

void GgufParts::add(const std::string& name, const std::vector<uint64_t>& sizes, float value) {
  data.resize((data.size() + 31) / 32 * 32);
  tensors.push_back({.name = name, .sizes = sizes, .offset = data.size()});
  uint64_t count = 1;
  for (const uint64_t size : sizes) count *= size;
  for (uint64_t i = 0; i < count; ++i) data += raw(value);
}

std::string GgufParts::bytes(size_t alignment) const {
  std::string file = "GGUF" + raw(version) + raw<uint64_t>(tensors.size()) + raw<uint64_t>(values.size());
  for (const auto& [key, value] : values) file += counted(key) + value;
  for (const GgufTensor& tensor : tensors) {
    file += counted(tensor.name) + raw(static_cast<uint32_t>(tensor.sizes.size()));
    for (const uint64_t size : tensor.sizes) file += raw(size);
    file += raw(tensor.type) + raw(tensor.offset);
  }
  file.resize((file.size() + alignment - 1) / alignment * alignment);
  return file + data;
}

GgufParts small_gguf(const std::string& architecture) {
  GgufParts parts;
  parts.values = {{"general.architecture", text(architecture)},
                  {architecture + ".context_length", u32(64)},
                  {architecture + ".block_count", u32(2)},
                  {architecture + ".embedding_length", u32(8)},
                  {architecture + ".feed_forward_length", u32(12)},
                  {architecture + ".attention.head_count", u32(2)},
                  {architecture + ".attention.layer_norm_rms_epsilon", f32(0.25F)}};
  parts.add("token_embd.weight", {8, 5}, 2);
  parts.add("blk.1.attn_norm.weight", {8}, 3);
  return parts;
}

}  // namespace sluice::testing
