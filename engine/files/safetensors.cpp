#include "engine/files/safetensors.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <vector>

#include "engine/files/faults.h"
#include "engine/files/json_file.h"

namespace sluice {
namespace {

// A tensor takes about 130 bytes of the header.
constexpr uint64_t kLargestHeader = 16 << 20;

Format parse_format(std::string_view name, const nlohmann::json& fields) {
  const std::string type = find_field<std::string>(fields, "dtype").value_or("");
  for (const Format format : {Format::f32, Format::f16, Format::bf16}) {
    if (format_info(format).name == type) return format;
  }
  throw InputError("tensor {} has type {}, which is not supported", excerpt(name), excerpt(type));
}

std::vector<uint64_t> parse_sizes(std::string_view name, const nlohmann::json& fields, const char* key) {
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() || list->size() > 8 ||
      !std::ranges::all_of(*list, &nlohmann::json::is_number_unsigned)) {
    throw InputError("tensor {} has no valid {}", excerpt(name), key);
  }
  return list->get<std::vector<uint64_t>>();
}

TensorView parse_tensor(std::string_view name, const nlohmann::json& fields,
                        std::span<const std::byte> data) {
  const Format format = parse_format(name, fields);
  const std::vector<uint64_t> shape = parse_sizes(name, fields, "shape");
  const std::vector<uint64_t> offsets = parse_sizes(name, fields, "data_offsets");
  if (offsets.size() != 2) throw InputError("tensor {} has no valid data_offsets", excerpt(name));

  const TensorView tensor =
      locate_tensor({.name = name, .format = format, .shape = shape, .offset = offsets[0]}, data);
  if (offsets[0] + tensor.bytes() != offsets[1]) {
    throw InputError("tensor {} needs {} bytes, but its data_offsets are {} and {}", excerpt(name),
                     tensor.bytes(), offsets[0], offsets[1]);
  }
  return tensor;
}

}  // namespace

NamedTensors read_safetensors(const MappedFile& file) {
  uint64_t header_bytes = 0;
  constexpr size_t kHeaderStart = sizeof(header_bytes);
  if (file.bytes().size() >= kHeaderStart) std::memcpy(&header_bytes, file.bytes().data(), kHeaderStart);
  if (header_bytes == 0 || header_bytes > kLargestHeader) {
    throw InputError("not a safetensors file: it starts with {}", excerpt(file.text().substr(0, 32)));
  }
  if (kHeaderStart + header_bytes > file.bytes().size()) {
    throw InputError("the header runs past the end of the file, which is truncated or damaged");
  }

  const nlohmann::json header = parse_json_object(file.text().substr(kHeaderStart, header_bytes));
  const auto data = file.bytes().subspan(kHeaderStart + header_bytes);
  NamedTensors tensors;
  for (const auto& [name, fields] : header.items()) {
    // Old versions of transformers saved BERT's position ids, which are just 0, 1, 2 and so on.
    if (name == "__metadata__" || name.ends_with("embeddings.position_ids")) continue;
    add_tensor(tensors, name, parse_tensor(name, fields, data));
  }
  check_disjoint(tensors);
  return tensors;
}

}  // namespace sluice
