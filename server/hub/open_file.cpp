#include "server/hub/open_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "engine/error.h"

namespace sluice::hub {

OpenFile::OpenFile(std::filesystem::path path) : path_(std::move(path)) {
  std::filesystem::create_directories(path_.parent_path());
  descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  require(descriptor_ >= 0, "open");
}

OpenFile::~OpenFile() { ::close(descriptor_); }

std::string_view OpenFile::read(uint64_t offset, std::span<char> buffer) const {
  const ssize_t count = ::pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
  require(count >= 0, "read");
  return {buffer.data(), static_cast<size_t>(count)};
}

void OpenFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    require(count >= 0, "write");
    bytes.remove_prefix(count);
  }
}

void OpenFile::clear() { require(::ftruncate(descriptor_, 0) == 0, "empty"); }

void OpenFile::move_to(const std::filesystem::path& destination) {
  require(::fdatasync(descriptor_) == 0, "write");
  std::filesystem::rename(path_, destination);
  path_ = destination;
}

bool OpenFile::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  require(errno == EWOULDBLOCK, "lock");
  return false;
}

void OpenFile::require(bool succeeded, std::string_view action) const {
  if (succeeded) return;
  const char* reason = std::strerror(errno);
  throw InputError("cannot {} {}: {}", action, path_.string(), reason);
}

}  // namespace sluice::hub
