// Tensors under the names that a file gives them, and the checks that every kind of file needs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "kernels/format.h"

namespace sluice {

using NamedTensors = std::map<std::string, TensorView, std::less<>>;

// A tensor as a file's header describes it, not yet trusted.
struct TensorEntry {
  std::string_view name;
  Format format = Format::f32;
  std::span<const uint64_t> shape;  // outermost first; all but the last size count rows
  uint64_t offset = 0;              // bytes into the file's data
};

// Throws InputError, naming the tensor, unless it is rows of whole blocks that lie within `data`.
TensorView locate_tensor(const TensorEntry& entry, std::span<const std::byte> data);

// Throws InputError if the name is taken.
void add_tensor(NamedTensors& tensors, std::string_view name, const TensorView& tensor);

// Throws InputError if two tensors share bytes, which would let a small file claim any amount of memory.
void check_disjoint(const NamedTensors& tensors);

}  // namespace sluice
