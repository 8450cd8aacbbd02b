// From a path or a hub name to weights on a back end, for the server and the tools alike.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "engine/files/adapter.h"
#include "engine/files/checkpoint.h"
#include "engine/model/load.h"
#include "server/hub/hub.h"

namespace sluice {

struct AdapterSource {
  std::filesystem::path path;
  float scale = 1;  // unless a request says otherwise
};

struct ModelSource {
  std::filesystem::path path;
  HubRequest hub;                  // used in place of the path if it names a model
  std::optional<Format> quantize;  // applies only to a full-precision checkpoint
  std::vector<AdapterSource> adapters{};
  MemoryOptions memory{};
  bool lock = false;  // keep the weights from being swapped out
  KvTypes kv_types{};
};

struct LoadedWeights {
  std::filesystem::path path;
  std::unique_ptr<Checkpoint> checkpoint;
  std::vector<Adapter> adapters;
  std::unique_ptr<Model> model;  // null for an encoder
  std::shared_ptr<const Backbone> encoder;
  Format format = Format::f32;  // of most weights, as they run
  KvTypes kv_types{};

  const Backbone& backbone() const { return encoder ? *encoder : *model->backbone(); }
};

// The back end must outlive the weights. Throws InputError or DownloadInterrupted.
LoadedWeights load_weights(const ModelSource& source, Backend& backend);

}  // namespace sluice
