#include "backends/cpu/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace sluice::cpu {

Memory allocate(size_t bytes) {
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(),
                            fmt::format("cannot reserve {} MiB", bytes >> 20));
  }
  madvise(start, bytes, MADV_HUGEPAGE);  // only advice: small pages work too
  return {static_cast<std::byte*>(start), [bytes](std::byte* memory) { munmap(memory, bytes); }};
}

Memory Arena::allocate(size_t bytes) {
  constexpr size_t kChunkBytes = size_t{1} << 30;
  Memory chunk = chunk_.lock();
  if (!chunk || used_ + bytes > size_) {
    size_ = std::max(bytes, kChunkBytes);
    used_ = 0;
    chunk_ = chunk = cpu::allocate(size_);
  }
  Memory part(chunk, chunk.get() + used_);
  used_ += round_up<size_t>(bytes, 64);
  return part;
}

}  // namespace sluice::cpu
