#include "server/cli/foreign_flags.h"

#include "server/cli/setters.h"

namespace sluice {
namespace {

constexpr std::string_view kCpuOnly = "this build computes on the CPU";
constexpr std::string_view kOnePool = "one pool of threads does all the computing";
constexpr std::string_view kPagedCache = "all requests share one paged cache, sized by --ctx-size";
constexpr std::string_view kLoading = "weights are repacked into memory as they load";
constexpr std::string_view kNoSpeculation = "speculation is not built yet, and would change only the speed";
constexpr std::string_view kLogFormat = "the log has one format";

bool same_value(std::string_view left, std::string_view right) {
  return lower_case(left) == lower_case(right) ||
         (as_number<double>(left) && as_number<double>(left) == as_number<double>(right)) ||
         (as_boolean(left) && as_boolean(left) == as_boolean(right));
}

// Accepts only the value, if there is one, that leaves the feature off.
Flag unbuilt(std::string_view names, std::string_view value, std::string_view variable,
             std::string_view feature, std::string_view neutral = "") {
  const auto set = [=](std::string_view text) {
    if (neutral.empty()) throw InputError("{} is not supported yet", feature);
    if (!same_value(text, neutral)) {
      throw InputError("{} is not supported yet; only '{}' is accepted", feature, neutral);
    }
  };
  return {names, value, variable, feature, {set, std::string(neutral)}};
}

}  // namespace

FlagGroup ignored_flags() {
  std::vector<Flag> flags = {
      {"-ngl --gpu-layers --n-gpu-layers", "N", "_N_GPU_LAYERS", kCpuOnly},
      {"-dev --device", "LIST", "_DEVICE", kCpuOnly},
      {"-mg --main-gpu", "N", "_MAIN_GPU", kCpuOnly},
      {"-sm --split-mode", "MODE", "_SPLIT_MODE", kCpuOnly},
      {"-ts --tensor-split", "LIST", "_TENSOR_SPLIT", kCpuOnly},
      {"-ot --override-tensor", "LIST", "_OVERRIDE_TENSOR", kCpuOnly},
      {"-cmoe --cpu-moe", "", "_CPU_MOE", kCpuOnly},
      {"-ncmoe --n-cpu-moe", "N", "_N_CPU_MOE", kCpuOnly},
      {"-kvo --kv-offload / -nkvo --no-kv-offload", "", "_KV_OFFLOAD", kCpuOnly},
      {"-fit --fit", "[on|off]", "_FIT", "an unset --ctx-size always fits the memory"},
      {"-fitt --fit-target", "MIB", "_FIT_TARGET", "an unset --ctx-size always fits the memory"},
      {"-fitc --fit-ctx", "N", "_FIT_CTX", "an unset --ctx-size always fits the memory"},
      {"-tb --threads-batch", "N", "", kOnePool},
      {"--prio", "N", "", kOnePool},
      {"--poll", "N", "", kOnePool},
      {"--threads-http", "N", "_THREADS_HTTP", "each connection has its own thread"},
      {"-cb --cont-batching / -nocb --no-cont-batching", "", "_CONT_BATCHING",
       "batching is always continuous"},
      {"-fa --flash-attn", "[on|off|auto]", "_FLASH_ATTN", "attention is always fused"},
      {"-kvu --kv-unified / -no-kvu --no-kv-unified", "", "_KV_UNIFIED", kPagedCache},
      {"-cram --cache-ram", "MIB", "_CACHE_RAM", kPagedCache},
      {"--cache-reuse", "N", "_CACHE_REUSE", kPagedCache},
      {"--cache-idle-slots / --no-cache-idle-slots", "", "_CACHE_IDLE_SLOTS", kPagedCache},
      {"-ctxcp --ctx-checkpoints --swa-checkpoints", "N", "_CTX_CHECKPOINTS", kPagedCache},
      {"--swa-full", "", "_SWA_FULL", kPagedCache},
      {"-sps --slot-prompt-similarity", "X", "", kPagedCache},
      {"-dt --defrag-thold", "X", "_DEFRAG_THOLD", kPagedCache},
      {"-dio --direct-io / -ndio --no-direct-io", "", "_DIO", kLoading},
      {"--warmup / --no-warmup", "", "", kLoading},
      {"--sleep-idle-seconds", "N", "", "the model stays loaded"},
      {"--models-max", "N", "_MODELS_MAX", "one model is served"},
      {"--models-autoload / --no-models-autoload", "", "_MODELS_AUTOLOAD", "one model is served"},
      {"--jinja / --no-jinja", "", "_JINJA", "the model's Jinja template is always used"},
      {"--mmproj-auto / --no-mmproj --no-mmproj-auto", "", "_MMPROJ_AUTO", "no projector is loaded"},
      {"--ui --webui / --no-ui --no-webui", "", "_UI", "there is no web page yet"},
      {"--metrics", "", "_ENDPOINT_METRICS", "/metrics is not built yet, and answers 501"},
      {"-md --spec-draft-model --model-draft", "PATH", "_SPEC_DRAFT_MODEL", kNoSpeculation},
      {"-hfd -hfrd --spec-draft-hf --hf-repo-draft", "REPO", "_SPEC_DRAFT_HF_REPO", kNoSpeculation},
      {"--spec-draft-n-max --draft --draft-n --draft-max", "N", "_SPEC_DRAFT_N_MAX", kNoSpeculation},
      {"--spec-draft-n-min --draft-min --draft-n-min", "N", "_SPEC_DRAFT_N_MIN", kNoSpeculation},
      {"--spec-draft-p-min --draft-p-min", "X", "_SPEC_DRAFT_P_MIN", kNoSpeculation},
      {"-ngld --spec-draft-ngl --gpu-layers-draft", "N", "_N_GPU_LAYERS_DRAFT", kNoSpeculation},
      {"-devd -ctkd -ctvd -cd --ctx-size-draft", "VALUE", "", kNoSpeculation},
      {"--spec-type", "LIST", "_SPEC_TYPE", kNoSpeculation},
      {"--spec-default", "", "", kNoSpeculation},
      {"--spec-ngram-mod-n-match --spec-ngram-mod-n-min --spec-ngram-mod-n-max", "N", "", kNoSpeculation},
      {"--log-colors", "[on|off|auto]", "_LOG_COLORS", kLogFormat},
      {"--log-prefix / --no-log-prefix", "", "_LOG_PREFIX", kLogFormat},
      {"--log-timestamps / --no-log-timestamps", "", "_LOG_TIMESTAMPS", kLogFormat},
  };
  return {"Accepted and ignored, with a line in the log", "", std::move(flags)};
}

FlagGroup refused_flags() {
  std::vector<Flag> flags = {
      unbuilt("-mu --model-url", "URL", "_MODEL_URL", "downloading from a URL"),
      unbuilt("--models-dir", "PATH", "_MODELS_DIR", "serving several models"),
      unbuilt("--models-preset", "PATH", "_MODELS_PRESET", "serving several models"),
      unbuilt("-mm --mmproj", "PATH", "_MMPROJ", "image and audio input"),
      unbuilt("--override-kv", "LIST", "", "overriding a model's metadata"),
      unbuilt("--ssl-key-file", "PATH", "_SSL_KEY_FILE", "TLS"),
      unbuilt("--ssl-cert-file", "PATH", "_SSL_CERT_FILE", "TLS"),
      unbuilt("--api-prefix", "PREFIX", "_API_PREFIX", "a URL prefix"),
      unbuilt("--path", "PATH", "_STATIC_PATH", "serving static files"),
      unbuilt("--rope-scaling", "TYPE", "_ROPE_SCALING_TYPE", "overriding RoPE"),
      unbuilt("--rope-scale", "X", "_ROPE_SCALE", "overriding RoPE"),
      unbuilt("--rope-freq-base", "X", "_ROPE_FREQ_BASE", "overriding RoPE", "0"),
      unbuilt("--rope-freq-scale", "X", "_ROPE_FREQ_SCALE", "overriding RoPE", "0"),
      unbuilt("--yarn-orig-ctx", "N", "_YARN_ORIG_CTX", "overriding RoPE", "0"),
  };
  return {"Not built yet: refused, except at the default", "", std::move(flags)};
}

}  // namespace sluice
