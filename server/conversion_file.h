// Puts a conversion in a file, for `sluice quantize` and --quantize alike. Failures are InputErrors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "engine/quantize/conversion.h"
#include "server/hub/open_file.h"

namespace sluice {

// A file that gets its name only when it is whole. Until then it is NAME.incomplete, which is removed on a
// failure, and is taken over by the next writer if this one is killed.
class UnfinishedFile {
 public:
  // Throws if another process is writing the same file, or the disk has no room for `bytes`.
  UnfinishedFile(const std::filesystem::path& destination, uint64_t bytes);
  ~UnfinishedFile();
  UnfinishedFile(const UnfinishedFile&) = delete;
  UnfinishedFile& operator=(const UnfinishedFile&) = delete;

  static std::filesystem::path path_for(const std::filesystem::path& destination) {
    return destination.string() + ".incomplete";
  }

  std::filesystem::path path() const { return path_for(destination_); }
  hub::OpenFile& file() { return file_; }
  void finish();

 private:
  std::filesystem::path destination_;
  hub::OpenFile file_;
  bool finished_ = false;
};

// Shows its progress on standard error. `report` may print to the same terminal.
void write_conversion(const Conversion& conversion, const Recipe& recipe, int threads, hub::OpenFile& file,
                      const std::function<void(const PlannedTensor&, const RoundingError&)>& report = {});

}  // namespace sluice
