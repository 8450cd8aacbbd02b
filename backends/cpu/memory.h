// Zeroed memory straight from the system, in huge pages where it has them.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace sluice::cpu {

// Aligned to 64 bytes at least. It is committed as it is first written.
using Memory = std::shared_ptr<std::byte>;

// Throws std::system_error.
Memory allocate(size_t bytes);

// Cuts allocations from large ones, so that even small ones lie in huge pages. A large one is given
// back when nothing refers to it.
class Arena {
 public:
  Memory allocate(size_t bytes);

  // Keeps what has been allocated from being swapped out. Throws std::system_error.
  void lock() const;

 private:
  struct Chunk {
    std::weak_ptr<std::byte> memory;
    size_t size = 0;
    size_t used = 0;
  };

  std::vector<Chunk> chunks_;  // the last is being cut
};

template <typename Integer>
constexpr Integer divide_up(Integer value, Integer unit) {
  return (value + unit - 1) / unit;
}

template <typename Integer>
constexpr Integer round_up(Integer value, Integer unit) {
  return divide_up(value, unit) * unit;
}

}  // namespace sluice::cpu
