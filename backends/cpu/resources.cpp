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

CpuCache::CpuCache(const KvShape& shape, int pages)
    : shape_(shape),
      page_stride_(page_bytes(shape) / sizeof(Half)),
      memory_(allocate(pages * page_bytes(shape))) {}

size_t CpuCache::page_bytes(const KvShape& shape) {
  const size_t head_bytes = HeadLayout{shape.head_size}.size() * sizeof(Half);
  return odd_multiple(head_bytes * shape.kv_heads * shape.layers, head_bytes);
}

void CpuCache::copy_page(PageId from, PageId to) {
  std::copy_n(head(from, 0, 0), page_stride_, head(to, 0, 0));
}

void CpuCache::read_page(PageId page, int tokens, std::byte* to) const {
  std::memcpy(to, head(page, 0, 0), page_bytes(shape_));
  if (tokens == kPageTokens) return;
  const auto erase = [&](int half) { std::memset(to + half * sizeof(Half), 0, sizeof(Half)); };
  for (int i = 0; i < shape_.layers * shape_.kv_heads; ++i, to += layout().size() * sizeof(Half)) {
    for (int token = tokens; token < kPageTokens; ++token) {
      for (int element = 0; element < shape_.head_size; ++element) {
        erase(HeadLayout::key(token, element));
        erase(layout().value(token, element));
      }
    }
  }
}

void CpuCache::write_page(PageId page, const std::byte* from) {
  std::memcpy(static_cast<void*>(head(page, 0, 0)), from, page_bytes(shape_));
}

Half* CpuCache::head(PageId page, int layer, int kv_head) const {
  const size_t heads_before = static_cast<size_t>(layer) * shape_.kv_heads + kv_head;
  return reinterpret_cast<Half*>(memory_.get()) + page * page_stride_ + heads_before * layout().size();
}

}  // namespace sluice::cpu
