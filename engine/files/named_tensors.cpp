#include "engine/files/named_tensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "engine/files/faults.h"

namespace sluice {

TensorView locate_tensor(const TensorEntry& entry, std::span<const std::byte> data) {
  constexpr uint64_t kLongest = std::numeric_limits<int>::max();
  uint64_t rows = 1;
  uint64_t columns = 1;
  for (const uint64_t size : entry.shape) {
    rows *= columns;
    columns = size;
    if (size == 0 || size > kLongest || rows > kLongest) {
      throw InputError("tensor {} has the impossible shape {}", excerpt(entry.name), entry.shape);
    }
  }

  const FormatInfo& format = format_info(entry.format);
  if (columns % format.block_weights != 0) {
    throw InputError("tensor {} has rows of {} weights, but {} needs a multiple of {}", excerpt(entry.name),
                     columns, format.name, format.block_weights);
  }
  TensorView tensor{
      .format = entry.format, .rows = static_cast<int>(rows), .columns = static_cast<int>(columns)};
  if (entry.offset > data.size() || rows > (data.size() - entry.offset) / tensor.row_bytes()) {
    throw InputError("tensor {} runs past the end of the file, which is truncated or damaged",
                     excerpt(entry.name));
  }
  tensor.data = data.data() + entry.offset;
  return tensor;
}

void add_tensor(NamedTensors& tensors, std::string_view name, const TensorView& tensor) {
  if (!tensors.emplace(name, tensor).second) throw InputError("tensor {} appears twice", excerpt(name));
}

void check_disjoint(const NamedTensors& tensors) {
  std::vector<const NamedTensors::value_type*> in_order;
  for (const auto& named : tensors) in_order.push_back(&named);
  std::ranges::stable_sort(in_order, {}, [](const auto* named) { return named->second.data; });
  for (size_t i = 1; i < in_order.size(); ++i) {
    const auto& [name, tensor] = *in_order[i - 1];
    const auto& [next_name, next] = *in_order[i];
    if (tensor.data + tensor.bytes() > next.data) {
      throw InputError("tensors {} and {} overlap", excerpt(name), excerpt(next_name));
    }
  }
}

}  // namespace sluice
