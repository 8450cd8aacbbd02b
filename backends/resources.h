// Memory on a device. Only the back end that made a resource knows its layout, or may be given it.
#pragma once

#include <cstddef>

#include "backends/pages.h"

namespace sluice {

// Weights, in a form that suits the device. They never change.
class Matrix {
 public:
  virtual ~Matrix() = default;

  virtual size_t bytes() const = 0;
};

// Rows of floats, at first all zero.
class Buffer {
 public:
  virtual ~Buffer() = default;

  // These two copy the first `rows` rows from and to dense host memory.
  virtual void write(int rows, const float* from) = 0;
  virtual void read(int rows, float* to) const = 0;
};

struct KvShape {
  int layers;
  int kv_heads;
  int head_size;
  KvTypes types = {};
};

// Pages of keys and values. A page takes memory once it is written.
class KvCache {
 public:
  virtual ~KvCache() = default;

  virtual void copy_page(PageId from, PageId to) = 0;

  // These two copy a page to and from host memory, in the device's layout. Only its first `tokens` are
  // read, and the rest comes as zeros, since it may be left over from another sequence.
  virtual void read_page(PageId page, int tokens, std::byte* to) const = 0;
  virtual void write_page(PageId page, const std::byte* from) = 0;
};

}  // namespace sluice
