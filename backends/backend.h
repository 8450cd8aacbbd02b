// A device that holds weights and runs passes. It must outlive the resources that it makes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backends/ops.h"
#include "backends/resources.h"
#include "kernels/format.h"

namespace sluice {

// What a device does when it does nothing else. A multiply-add is two operations.
struct DeviceLimits {
  double bytes_per_second;
  double integer_operations_per_second;  // on 8-bit operands
  double float_operations_per_second;
};

// How a tensor in a mapped file becomes a matrix.
struct Copying {
  // At least this much of the matrix, or all of it, is not copied: it is read from the tensor at each use.
  size_t bytes_left_behind = 0;
  // Told of the parts of the tensor that have been copied, every few megabytes.
  std::function<void(std::span<const std::byte>)> copied{};
};

class Backend {
 public:
  virtual ~Backend() = default;

  // "CPU, avx2 kernels, 2 threads"
  virtual std::string description() const = 0;
  // Back ends that give the same answer here compute the same bits, and lay out pages alike.
  virtual std::string numerics() const = 0;
  virtual int largest_head_size() const = 0;

  // The matrix has the tensor's own format.
  virtual std::unique_ptr<Matrix> make_matrix(const TensorView& tensor, const Copying& copying = {}) = 0;
  // Of a whole matrix of this format and size.
  virtual size_t matrix_bytes(const TensorView& shape) const = 0;
  // Keeps the copies made so far from being swapped out. Throws std::system_error.
  virtual void lock_matrices() = 0;
  virtual std::unique_ptr<Buffer> make_buffer(int rows, int columns) = 0;
  virtual std::unique_ptr<KvCache> make_cache(const KvShape& shape, int pages) = 0;
  virtual size_t page_bytes(const KvShape& shape) const = 0;

  // Runs the ops in order and waits for them. Between ops it asks `abandon`, if that is set, and
  // returns false as soon as the answer is yes.
  virtual bool run(const Pass& pass, const std::function<bool()>& abandon) = 0;

  // Takes a second or two. Empty if the device is not meant to be fast.
  virtual std::optional<DeviceLimits> measure_limits() = 0;
};

}  // namespace sluice
