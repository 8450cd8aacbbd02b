// Which of a repository's files make up the model that was asked for.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "server/hub/repository.h"

namespace sluice::hub {

struct Choice {
  std::string entry;  // the GGUF file to open, or empty for a safetensors checkpoint's folder
  std::vector<File> files;
};

// Gives the local path of a file, downloading it if need be. The choice needs it to read an index of shards.
using Obtain = std::function<std::filesystem::path(const File&)>;

// Throws an InputError that says what is missing, and what there is instead.
Choice choose_files(const ModelName& name, const std::vector<File>& files, const Obtain& obtain);

}  // namespace sluice::hub
