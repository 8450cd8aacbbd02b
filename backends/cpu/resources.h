// The CPU's layouts for activations and the cache.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "backends/cpu/matrix.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/thread_pool.h"
#include "backends/resources.h"
#include "kernels/kernels.h"

namespace sluice::cpu {

// Each row is followed by zeros, to a multiple of kernels::kPadding.
class CpuBuffer final : public Buffer {
 public:
  CpuBuffer(int rows, int columns);

  void write(int rows, const float* from) override;
  void read(int rows, float* to) const override;

  int columns() const { return columns_; }
  size_t stride() const { return stride_; }  // floats from row to row
  float* row(int index) const { return reinterpret_cast<float*>(memory_.get()) + index * stride_; }

 private:
  int columns_;
  size_t stride_;
  Memory memory_;
};

// [pages, layers, kv_heads] of kernels' HeadLayout.
class CpuCache final : public KvCache {
 public:
  CpuCache(const KvShape& shape, int pages, const kernels::AttentionKernels& kernels);

  static size_t page_bytes(const KvShape& shape);

  void copy_page(PageId from, PageId to) override;
  void read_page(PageId page, int tokens, std::byte* to) const override;
  void write_page(PageId page, const std::byte* from) override;

  const KvShape& shape() const { return shape_; }
  HeadLayout layout() const { return {shape_.head_size, shape_.types}; }

  std::byte* head(PageId page, int layer, int kv_head) const {
    return memory_.get() + page * page_bytes_ + (layer * shape_.kv_heads + kv_head) * head_bytes_;
  }

 private:
  KvShape shape_;
  const kernels::AttentionKernels& kernels_;
  size_t head_bytes_;
  size_t page_bytes_;
  Memory memory_;
};

inline const CpuMatrix& on_cpu(const Matrix* matrix) { return static_cast<const CpuMatrix&>(*matrix); }
inline const CpuBuffer& on_cpu(const Buffer* buffer) { return static_cast<const CpuBuffer&>(*buffer); }
inline const CpuCache& on_cpu(const KvCache* cache) { return static_cast<const CpuCache&>(*cache); }

}  // namespace sluice::cpu
