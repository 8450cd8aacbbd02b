#include "backends/cpu/resources.h"

#include <cstring>

namespace sluice::cpu {
namespace {

// An odd number of `unit`s. Things that lie a large power of two apart compete for a few cache sets.
size_t odd_multiple(size_t size, size_t unit) { return (divide_up(size, unit) | 1) * unit; }

}  // namespace

CpuBuffer::CpuBuffer(int rows, int columns)
    : columns_(columns),
      stride_(kernels::row_stride(columns)),
      memory_(allocate(rows * stride_ * sizeof(float))) {}

void CpuBuffer::write(int rows, const float* from) {
  for (int i = 0; i < rows; ++i, from += columns_) std::copy_n(from, columns_, row(i));
}

void CpuBuffer::read(int rows, float* to) const {
  for (int i = 0; i < rows; ++i, to += columns_) std::copy_n(row(i), columns_, to);
}

CpuCache::CpuCache(const KvShape& shape, int pages, const kernels::AttentionKernels& kernels)
    : shape_(shape),
      kernels_(kernels),
      head_bytes_(layout().bytes()),
      page_bytes_(page_bytes(shape)),
      memory_(allocate(pages * page_bytes_)) {}

size_t CpuCache::page_bytes(const KvShape& shape) {
  const size_t head_bytes = HeadLayout{shape.head_size, shape.types}.bytes();
  return odd_multiple(head_bytes * shape.kv_heads * shape.layers, head_bytes);
}

void CpuCache::copy_page(PageId from, PageId to) { write_page(to, head(from, 0, 0)); }

void CpuCache::read_page(PageId page, int tokens, std::byte* to) const {
  static constexpr std::array<float, kernels::kMaxHeadSize> kZeros{};
  std::memcpy(to, head(page, 0, 0), page_bytes_);
  for (int i = 0; i < shape_.layers * shape_.kv_heads; ++i, to += head_bytes_) {
    for (int token = tokens; token < kPageTokens; ++token)
      kernels_.cache(layout(), kZeros.data(), kZeros.data(), token, to);
  }
}

void CpuCache::write_page(PageId page, const std::byte* from) {
  std::copy_n(from, page_bytes_, head(page, 0, 0));
}

}  // namespace sluice::cpu
