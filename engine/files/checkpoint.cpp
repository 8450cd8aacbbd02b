#include "engine/files/checkpoint.h"

#include "engine/error.h"
#include "engine/files/mapped_checkpoint.h"

namespace sluice {

std::unique_ptr<Checkpoint> open_checkpoint(const std::filesystem::path& path) {
  std::error_code unreadable;  // reported on opening
  if (std::filesystem::is_directory(path, unreadable)) return open_folder_checkpoint(path);
  if (path.extension() == ".safetensors") {
    throw InputError("{}: name the folder that holds this file and its config.json", path.string());
  }
  return open_gguf_checkpoint(path);
}

std::vector<std::filesystem::path> weight_files(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) ? folder_weight_files(path) : gguf_weight_files(path);
}

}  // namespace sluice
