#include "server/served_model.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ctime>
#include <limits>

#include "backends/backend.h"
#include "backends/host.h"
#include "engine/disk/disk_cache.h"
#include "engine/grammar/gbnf.h"
#include "engine/slots/slot_store.h"
#include "server/http/error.h"
#include "server/served_embedder.h"
#include "server/text.h"

namespace sluice {
namespace {

std::vector<std::string> api_names(const ModelSource& source, std::vector<std::string> aliases) {
  if (aliases.empty()) return {source.hub.model.empty() ? source.path.string() : source.hub.model};
  std::ranges::sort(aliases);
  return aliases;
}

Request with_defaults(Request request, const SamplingDefaults& defaults) {
  SamplingParameters& sampling = request.sampling;
  sampling.temperature = defaults.temperature.value_or(sampling.temperature);
  sampling.top_k = defaults.top_k.value_or(sampling.top_k);
  sampling.top_p = defaults.top_p.value_or(sampling.top_p);
  sampling.min_p = defaults.min_p.value_or(sampling.min_p);
  sampling.repeat_penalty = defaults.repeat_penalty.value_or(sampling.repeat_penalty);
  sampling.repeat_last_n = defaults.repeat_last_n.value_or(sampling.repeat_last_n);
  if (sampling.repeat_last_n < 0) sampling.repeat_last_n = std::numeric_limits<int>::max();  // a file's "all"
  sampling.xtc.probability = defaults.xtc_probability.value_or(sampling.xtc.probability);
  sampling.xtc.threshold = defaults.xtc_threshold.value_or(sampling.xtc.threshold);
  sampling.mirostat.version = defaults.mirostat.value_or(sampling.mirostat.version);
  sampling.mirostat.tau = defaults.mirostat_tau.value_or(sampling.mirostat.tau);
  sampling.mirostat.eta = defaults.mirostat_eta.value_or(sampling.mirostat.eta);
  sampling.order = defaults.order.value_or(sampling.order);
  for (const Token token : defaults.suppressed) {
    sampling.logit_bias.push_back({token, -std::numeric_limits<float>::infinity()});
  }
  return request;
}

SamplingParameters uncut_with(const SamplingDefaults& checkpoint, const SamplingDefaults& flags) {
  const Request uncut = with_defaults({}, {.temperature = 1, .top_k = 0, .top_p = 1, .min_p = 0});
  return with_defaults(with_defaults(uncut, checkpoint), flags).sampling;
}

EngineOptions plan_engine(const LoadedWeights& weights, const ServingOptions& options) {
  EngineOptions plan;
  plan.trained_context = weights.checkpoint->config().trained_context;
  plan.pool_tokens =
      options.context_tokens > 0
          ? options.context_tokens
          : default_pool_tokens(plan.trained_context, weights.model->page_bytes(), available_memory());
  if (options.slots > 0) plan.slots = options.slots;
  plan.batch_rows = std::min(options.step_tokens, options.step_tokens_cap);
  return plan;
}

std::shared_ptr<const Grammar> default_grammar(std::string_view gbnf, const Tokenizer& tokenizer) {
  try {
    return compile_gbnf(gbnf, &tokenizer);
  } catch (const InputError& error) {
    throw InputError("the grammar given is not valid: {}", error.what());
  }
}

std::vector<AdapterScale> starting_adapters(const ModelSource& source) {
  std::vector<AdapterScale> adapters;
  for (int i = 0; i < std::ssize(source.adapters); ++i) {
    if (source.adapters[i].scale != 0) adapters.push_back({i, source.adapters[i].scale});
  }
  return adapters;
}

std::unique_ptr<Fingerprinter> start_fingerprints(const LoadedWeights& weights, const Backend& backend) {
  const std::string arithmetic =
      fmt::format("{} {} {} {} {}", SLUICE_VERSION, backend.numerics(), weights.rounding,
                  name_of(weights.kv_types.keys), name_of(weights.kv_types.values));
  return std::make_unique<Fingerprinter>([&weights, arithmetic](const std::stop_token& stop) {
    return take_fingerprints(*weights.checkpoint, weights.adapters, arithmetic, stop);
  });
}

}  // namespace

ServedModel::ServedModel(const ModelSource& source, ServingOptions options, Backend& backend)
    : options_(std::move(options)),
      names_(api_names(source, options_.aliases)),
      weights_(load_weights(source, backend)),
      tokenizer_(weights_.checkpoint->load_tokenizer()),
      default_request_(with_defaults(
          with_defaults(options_.request, weights_.checkpoint->sampling_defaults()), options_.sampling)),
      uncut_sampling_(uncut_with(weights_.checkpoint->sampling_defaults(), options_.sampling)),
      loaded_at_(std::time(nullptr)) {
  if (embeds() && !source.adapters.empty())
    throw InputError("LoRA is not supported for embeddings or rerank");
  if (!options_.adapters_start_off) default_request_.adapters = starting_adapters(source);
  if (embeds()) embedder_ = std::make_unique<ServedEmbedder>(weights_, options_, backend);
  if (generates()) {
    engine_options_ = plan_engine(weights_, options_);
    engine_.emplace(*weights_.model, tokenizer_, engine_options_);
    open_folders(backend);
  }
  load_chat_template();
  if (!options_.grammar.empty())
    default_request_.constraint.grammar = default_grammar(options_.grammar, tokenizer_);
}

ServedModel::~ServedModel() = default;

Engine& ServedModel::engine() {
  if (!engine_)
    throw HttpError(501, "this model embeds or reranks, and cannot generate text", "not_supported");
  return *engine_;
}

int ServedModel::context_tokens() const {
  return engine_ ? engine_->context_tokens() : embedder_->context_tokens;
}

void ServedModel::shut_down() {
  if (disk_cache_ && !disk_cache_->flush(DiskCache::kLastFlush))
    spdlog::warn("the latest prompts are not all on disk");
  if (engine_) engine_->shut_down();
  if (embedder_) embedder_->embedder.shut_down();
}

void ServedModel::open_folders(const Backend& backend) {
  if (options_.cache_folder.empty() && options_.slot_folder.empty()) return;
  fingerprinter_ = start_fingerprints(weights_, backend);
  if (!options_.cache_folder.empty()) {
    const DiskCache::Options disk{.folder = options_.cache_folder,
                                  .limit_bytes = static_cast<size_t>(options_.cache_folder_mebibytes) << 20};
    disk_cache_ = std::make_unique<DiskCache>(*engine_, *weights_.model, *fingerprinter_, disk);
  }
  if (!options_.slot_folder.empty()) {
    const SlotStore::Options slots{.folder = options_.slot_folder, .disk_cache = disk_cache_.get()};
    slot_store_ = std::make_unique<SlotStore>(*engine_, *weights_.model, *fingerprinter_, slots);
  }
}

void ServedModel::load_chat_template() {
  const bool own = options_.chat_template.empty();
  const ChatTemplateSources sources =
      own ? weights_.checkpoint->chat_templates() : ChatTemplateSources{options_.chat_template, ""};
  if (sources.standard.empty() && generates())
    spdlog::warn("the model has no chat template, so chats use ChatML");
  try {
    chat_template_.emplace(ChatTemplateSource{.text = sources.standard,
                                              .tool_use_text = sources.tool_use,
                                              .special_tokens = tokenizer_.special_spellings()});
  } catch (const InputError& error) {
    if (!own) throw InputError("the chat template given is not valid: {}", error.what());
    template_fault_ = fmt::format(
        "the model's chat template is not valid ({}); pass --chat-template-file to chat", error.what());
    spdlog::warn("{}", one_line(template_fault_));
  }
}

Request ServedModel::default_request() const {
  const std::scoped_lock lock(defaults_mutex_);
  return default_request_;
}

void ServedModel::set_default_adapters(std::vector<AdapterScale> adapters) {
  const std::scoped_lock lock(defaults_mutex_);
  default_request_.adapters = std::move(adapters);
}

const ChatTemplate& ServedModel::require_chat_template() const {
  if (!chat_template_) throw InputError("{}", template_fault_);
  return *chat_template_;
}

std::string ServedModel::summary() const {
  std::string text = fmt::format("loaded {}: {}, {:.0f}M parameters in {}; context of {} tokens",
                                 one_line(name()), weights_.checkpoint->config().architecture,
                                 static_cast<double>(weights_.checkpoint->description().parameters) / 1e6,
                                 format_info(weights_.format).name, context_tokens());
  if (engine_) {
    const double token_mebibytes =
        static_cast<double>(weights_.model->page_bytes()) / kPageTokens / (1 << 20);
    text += fmt::format(", {} slots, up to {:.0f} MiB of KV ({} keys, {} values)", engine_options_.slots,
                        token_mebibytes * engine_options_.pool_tokens, name_of(weights_.kv_types.keys),
                        name_of(weights_.kv_types.values));
  }
  if (embedder_) text += fmt::format("; {} pooling", kPoolingNames[static_cast<size_t>(embedder_->pooling)]);
  return text;
}

}  // namespace sluice
