#include "server/quantized_cache.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "backends/host.h"
#include "engine/files/faults.h"
#include "engine/files/gguf.h"
#include "engine/files/mapped_checkpoint.h"
#include "engine/files/tensor_names.h"
#include "engine/slots/digest.h"
#include "engine/tokenizer/tokenizer.h"
#include "kernels/quantize/quantize.h"
#include "server/conversion_file.h"
#include "server/hub/environment.h"
#include "server/hub/progress.h"
#include "server/text.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kFileVersion = 1;

class QuantizedCheckpoint final : public Checkpoint {
 public:
  QuantizedCheckpoint(const Checkpoint& source, const fs::path& path) : source_(source), file_(path) {}

  std::optional<TensorView> find(TensorKey key) const override {
    const auto found = file_.tensors().find(tensor_name(Naming::gguf, key));
    return found != file_.tensors().end() ? found->second : source_.find(key);
  }

  void release(std::span<const std::byte> bytes) const override {
    file_.mapping().release(bytes);
    source_.release(bytes);
  }

  const ModelConfig& config() const override { return source_.config(); }
  CheckpointDescription description() const override { return describe_tensors(*this); }
  std::string name_of(TensorKey key) const override { return source_.name_of(key); }
  Tokenizer load_tokenizer() const override { return source_.load_tokenizer(); }
  ChatTemplateSources chat_templates() const override { return source_.chat_templates(); }
  SamplingDefaults sampling_defaults() const override { return source_.sampling_defaults(); }

 private:
  const Checkpoint& source_;
  GgufFile file_;
};

// Two fine-tunes have the same size, and some tools give every file the same time of modification. No tool
// can set the time of its last change.
GgufWriter identify(const fs::path& path) {
  std::vector<std::string> files;
  for (const fs::path& file : weight_files(path)) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0) throw unreadable(file, errno);
    files.push_back(fmt::format("{} {} {}.{} {}.{}", fs::canonical(file).string(), status.st_size,
                                status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                                status.st_ctim.tv_nsec));
  }
  GgufWriter keys;
  keys.set("general.type", std::string("sluice-matrices"));
  keys.set("sluice.file_version", kFileVersion);
  keys.set("sluice.quantizer_version", kQuantizerVersion);
  keys.set("sluice.source", files);
  return keys;
}

// One for each source and recipe, so that a new file replaces a stale one.
fs::path cache_path(const fs::path& source, const Recipe& recipe) {
  const Digest digest = Hasher().add(fs::canonical(source).string()).finish();
  return hub::assets_from_environment() / "sluice" / "quantized" /
         fmt::format("{:02x}.{}", fmt::join(std::span(digest).first(8), ""), recipe.name);
}

// It has to keep up with loading, and to find only accidents. Another C++ library may give another sum, and
// the file is then made again.
std::string checksum(const MappedFile& file, size_t bytes) {
  constexpr size_t kPieceBytes = size_t{16} << 20;
  std::string sums;
  for (size_t done = 0; done < bytes; done += kPieceBytes) {
    const std::string_view piece = file.text().substr(done, std::min(kPieceBytes, bytes - done));
    sums += std::to_string(std::hash<std::string_view>()(piece));
    file.release(std::as_bytes(std::span(piece)));
  }
  return fmt::format("{:016x}", std::hash<std::string>()(sums));
}

// The header says all that the matrices depend on. Their checksum follows them.
bool is_current(const fs::path& path, const GgufWriter& layout) {
  if (!fs::exists(path)) return false;
  const MappedFile file(path);
  const size_t bytes = layout.bytes();
  if (file.text().size() > bytes && file.text().starts_with(layout.header()) &&
      file.text().substr(bytes) == checksum(file, bytes)) {
    return true;
  }
  spdlog::info("{} is out of date or damaged", one_line(path.string()));
  return false;
}

void keep(const fs::path& path, const Conversion& conversion, const Recipe& recipe, int threads) {
  const uint64_t bytes = conversion.layout().bytes();
  UnfinishedFile unfinished(path, bytes);
  write_conversion(conversion, recipe, threads, unfinished.file());
  unfinished.file().append(checksum(MappedFile(unfinished.path()), bytes));
  unfinished.finish();
}

}  // namespace

std::unique_ptr<Checkpoint> open_quantized(const Checkpoint& source, const fs::path& path,
                                           const Recipe& recipe, int threads) {
  const Conversion conversion = Conversion::of_matrices(source, recipe, identify(path));
  try {
    const fs::path kept = cache_path(path, recipe);
    const bool current = is_current(kept, conversion.layout());
    if (!current) keep(kept, conversion, recipe, threads);
    spdlog::info("{} {}", current ? "reusing the quantised weights in" : "kept the quantised weights in",
                 one_line(kept.string()));
    return std::make_unique<QuantizedCheckpoint>(source, kept);
  } catch (const UnquantizableWeight&) {
    throw;
  } catch (const std::runtime_error& error) {
    spdlog::warn("the quantised weights cannot be kept, and take twice their size in memory: {}",
                 one_line(error.what()));
  }

  // Unlike a file's, these pages cannot give way.
  if (const size_t bytes = conversion.layout().bytes(), free = available_memory(); bytes > free) {
    throw InputError(
        "the quantised weights need {}, and {} of memory is free: set HF_ASSETS_CACHE to a folder that can "
        "keep them",
        hub::format_bytes(bytes), hub::format_bytes(free));
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> memory(fdopen(memfd_create("quantized", MFD_CLOEXEC), "w"),
                                                     fclose);
  if (!memory) throw std::system_error(errno, std::generic_category(), "memfd_create");
  const fs::path in_memory = fmt::format("/proc/self/fd/{}", fileno(memory.get()));
  hub::OpenFile file(in_memory);
  write_conversion(conversion, recipe, threads, file);
  return std::make_unique<QuantizedCheckpoint>(source, in_memory);
}

}  // namespace sluice
