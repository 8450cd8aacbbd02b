// A whole file, mapped read-only. Its bytes stay at one address until it is destroyed, even if the
// object is moved.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace sluice {

class MappedFile {
 public:
  // Throws InputError unless `path` is a regular file that can be read.
  explicit MappedFile(const std::filesystem::path& path);

  std::span<const std::byte> bytes() const { return {data_.get(), data_.get_deleter().size}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(bytes().data()), bytes().size()}; }

  // Drops the pages that `range` touches from resident memory, if it lies in this file. They are read
  // again on their next use. Thread-safe.
  void release(std::span<const std::byte> range) const;

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Unmap> data_{nullptr, Unmap{0}};
};

}  // namespace sluice
