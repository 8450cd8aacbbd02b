#include "engine/files/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "engine/files/faults.h"

namespace sluice {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);  // also refuses folders and pipes
  if (error) throw unreadable(path, error.value());
  if (size == 0) return;

  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw unreadable(path, errno);
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int cause = errno;
  close(descriptor);
  if (data == MAP_FAILED) throw unreadable(path, cause);
  data_ = {static_cast<std::byte*>(data), Unmap{size}};
}

void MappedFile::release(std::span<const std::byte> range) const {
  // Unsigned, so an address below the mapping is also out of range.
  const size_t start = reinterpret_cast<uintptr_t>(range.data()) - reinterpret_cast<uintptr_t>(data_.get());
  if (start >= bytes().size() || range.size() > bytes().size() - start) return;
  // Reading one page may have mapped others around it, as far as the bounds of a huge page.
  constexpr size_t kAround = 2 << 20;
  const size_t first = (std::max(start, kAround) / kAround - 1) * kAround;
  const size_t end = std::min(start + range.size() + kAround, bytes().size());
  madvise(data_.get() + first, end - first, MADV_DONTNEED);
}

void MappedFile::Unmap::operator()(std::byte* data) const { munmap(data, size); }

}  // namespace sluice
