#include "server/conversion_file.h"

#include "engine/error.h"
#include "server/hub/progress.h"

namespace sluice {

namespace fs = std::filesystem;

UnfinishedFile::UnfinishedFile(const fs::path& destination, uint64_t bytes)
    : destination_(fs::absolute(destination)), file_(path()) {
  // The lock's last holder may have finished, and renamed the file, since it was opened here.
  if (!file_.try_lock() || !fs::exists(path()))
    throw InputError("another process is writing {}", destination.string());
  file_.clear();
  if (const uint64_t free = fs::space(path()).available; free < bytes) {
    fs::remove(path());
    throw InputError("{} needs {}, and its disk has {} free", destination.string(), hub::format_bytes(bytes),
                     hub::format_bytes(free));
  }
}

UnfinishedFile::~UnfinishedFile() {
  std::error_code ignored;
  if (!finished_) fs::remove(path(), ignored);
}

void UnfinishedFile::finish() {
  file_.move_to(destination_);
  finished_ = true;
}

void write_conversion(const Conversion& conversion, const Recipe& recipe, int threads, hub::OpenFile& file,
                      const std::function<void(const PlannedTensor&, const RoundingError&)>& report) {
  hub::Progress progress("quantising to", std::string(recipe.name), conversion.layout().bytes());
  uint64_t written = 0;
  const auto append = [&](std::string_view bytes) {
    file.append(bytes);
    progress.update(written += bytes.size());
  };
  const auto finished = [&](const PlannedTensor& tensor, const RoundingError& error) {
    if (report) progress.interject([&] { report(tensor, error); });
  };
  conversion.write(threads, {append, finished});
}

}  // namespace sluice
