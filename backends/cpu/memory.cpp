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
  Memory memory = chunks_.empty() ? nullptr : chunks_.back().memory.lock();
  if (!memory || chunks_.back().used + bytes > chunks_.back().size) {
    const size_t size = std::max(bytes, kChunkBytes);
    memory = cpu::allocate(size);
    chunks_.push_back({memory, size});
  }
  Memory part(memory, memory.get() + chunks_.back().used);
  chunks_.back().used += round_up<size_t>(bytes, 64);
  return part;
}

void Arena::lock() const {
  for (const Chunk& chunk : chunks_) {
    const Memory memory = chunk.memory.lock();
    if (memory && mlock(memory.get(), chunk.used) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot lock the weights in memory");
  }
}

}  // namespace sluice::cpu
