// The flags that Sluice acts on. Those that it only recognises are in foreign_flags.cpp.
#include "engine/files/text_file.h"
#include "engine/quantize/recipe.h"
#include "engine/schema/json_schema.h"
#include "engine/tokenizer/characters.h"
#include "server/api/json.h"
#include "server/api/reply_fields.h"
#include "server/chat/reply_event.h"
#include "server/cli/foreign_flags.h"
#include "server/cli/options.h"
#include "server/cli/setters.h"

namespace sluice {
namespace {

using Text = std::string_view;

FlagGroup general_flags(Options& options) {
  const auto verbosity = [&options](int level) {
    return Setter{[&options, level](Text) { options.verbosity = level; }};
  };
  std::vector<Flag> flags = {
      {"-h --help --usage", "", "", "print this help", into(options.help)},
      {"--help-markdown", "", "", "print the flags of every command as Markdown",
       into(options.help_markdown)},
      {"--version", "", "", "print the version", into(options.version)},
      {"-lv --verbosity --log-verbosity", "N", "_LOG_VERBOSITY",
       "log 0 nothing, 1 errors, 2 warnings, 3 events, 4 every request", into(options.verbosity, {0})},
      {"-v --verbose --log-verbose", "", "", "the same as --verbosity 4", verbosity(4)},
      {"--log-disable", "", "", "the same as --verbosity 0", verbosity(0)},
      {"--log-file", "PATH", "_LOG_FILE", "also append the log to this file", into(options.log_file)},
  };
  return {"General", "", std::move(flags)};
}

// Takes all of llama-server's names. Those of 5 bits go up, so as to lose no accuracy.
KvType nearest_kv_type(Text name) {
  if (name == "f16" || name == "f32" || name == "bf16") return KvType::f16;
  if (name == "q8_0" || name == "q5_0" || name == "q5_1") return KvType::q8_0;
  if (name == "q4_0" || name == "q4_1" || name == "iq4_nl") return KvType::q4_0;
  throw InputError("expected f16, q8_0 or q4_0, found '{}'", name);
}

Setter kv_type_into(KvType& target, Text what, std::vector<std::string>& log) {
  const auto set = [&target, what, &log](Text text) {
    const std::string name = lower_case(trim(text));
    target = nearest_kv_type(name);
    if (name != name_of(target))
      log.push_back(fmt::format("caching {} in {}, the nearest type to {}", what, name_of(target), name));
  };
  return {set, std::string(name_of(target))};
}

FlagGroup model_flags(Options& options) {
  ModelSource& source = options.source;
  const auto path = [&source](Text text) {
    source.path = text;
    source.hub.model.clear();  // a path on the command line overrides a repository in the environment
  };
  const auto quantize = [&source](Text text) {
    source.quantize = lower_case(text) == "none" ? nullptr : &find_recipe(text);
  };
  std::vector<Flag> flags = {
      {"-m --model", "PATH", "_MODEL", "a GGUF file or a Hugging Face folder", {path}},
      {"-hf -hfr --hf-repo", "OWNER/REPO[:QUANT]", "_HF_REPO",
       "a model on the Hugging Face hub, fetched once", into(source.hub.model)},
      {"-hff --hf-file", "FILE", "_HF_FILE", "an exact GGUF file of that repository", into(source.hub.file)},
      {"-hft --hf-token", "TOKEN", "HF_TOKEN", "for gated and private repositories", into(source.hub.token)},
      {"--hf-update", "", "SLUICE_HF_UPDATE", "fetch what has changed since the model was cached",
       into(source.hub.update)},
      {"--offline", "", "_OFFLINE", "use only the cache", into(source.hub.offline)},
      {"--quantize",
       "TYPE|none",
       "SLUICE_QUANTIZE",
       "run a full-precision model as Q8_0, Q6_K, Q5_K_M, Q4_K_M, Q4_0 or IQ4_XS, made once and kept",
       {quantize}},
      {"-c --ctx-size", "N", "_CTX_SIZE",
       "tokens of context, shared by all requests; 0 for the model's own, or as much as fits",
       into(options.serving.context_tokens, {0})},
      {"-ctk --cache-type-k", "f16|q8_0|q4_0", "_CACHE_TYPE_K",
       "the type of cached keys; llama-server's others take the nearest",
       kv_type_into(source.kv_types.keys, "keys", options.ignored)},
      {"-ctv --cache-type-v", "f16|q8_0|q4_0", "_CACHE_TYPE_V", "the same for values",
       kv_type_into(source.kv_types.values, "values", options.ignored)},
      {"-t --threads", "N", "_THREADS", "threads that compute; 0 or -1 for one a physical core",
       into(options.cpu.threads, {-1, 1024})},
      {"--kernels", "NAME", "SLUICE_KERNELS",
       "the instructions to compute with: auto, avx512, avx512-bf16, avx2, i8mm, dotprod or reference",
       into(options.cpu.kernels)},
  };
  return {"Model", "", std::move(flags)};
}

FlagGroup memory_flags(ModelSource& source, CpuOptions& cpu) {
  const auto load_mode = [&source](Text text) {
    const std::string mode = lower_case(text);
    source.memory.mapping = mode == "mmap" || mode == "mmap+mlock";
    source.lock = mode == "mlock" || mode == "mmap+mlock";
    if (!source.memory.mapping && !source.lock && mode != "none" && mode != "dio")
      throw InputError("expected none, mmap, mlock, mmap+mlock or dio, found '{}'", text);
  };
  const auto numa = [&cpu](Text text) {
    const std::string mode = lower_case(text);
    cpu.numa = mode == "distribute" ? Numa::distribute : mode == "isolate" ? Numa::isolate : Numa::inherit;
    if (cpu.numa == Numa::inherit && mode != "numactl")
      throw InputError("expected distribute, isolate or numactl, found '{}'", text);
  };
  std::vector<Flag> flags = {
      {"--mmap / --no-mmap", "", "_MMAP",
       "read weights that do not fit in memory from the file; off refuses such a model",
       into(source.memory.mapping)},
      {"--mlock", "", "_MLOCK", "keep the weights from being swapped out", into(source.lock)},
      {"-lm --load-mode",
       "none|mmap|mlock|mmap+mlock|dio",
       "_LOAD_MODE",
       "sets those two at once; dio is none",
       {load_mode}},
      {"--numa",
       "distribute|isolate|numactl",
       "_NUMA",
       "use all nodes evenly, only the one that it starts on, or those that numactl gave",
       {numa, "numactl"}},
  };
  return {"Memory", "", std::move(flags)};
}

FlagGroup serving_flags(Options& options) {
  ServingOptions& serving = options.serving;
  std::vector<Flag> flags = {
      {"--host", "ADDRESS", "_HOST", "where to listen; beyond loopback, see --api-key",
       into(options.listen.host)},
      {"--port", "N", "_PORT", "0 takes any free one", into(options.listen.port, {0, 65535})},
      {"-a --alias", "NAME,...", "_ALIAS", "the model's names in the API", into(serving.aliases)},
      {"-np --parallel", "N", "_N_PARALLEL", "requests that may run at once, while others queue; -1 for 32",
       into(serving.slots, {-1, 4096})},
      {"-ub --ubatch-size", "N", "_UBATCH", "the most tokens in one step",
       into(serving.step_tokens, {1, 65536})},
      {"-b --batch-size", "N", "_BATCH", "a cap on --ubatch-size, and on the text around an infill",
       into(serving.step_tokens_cap, {1})},
      {"--cache-prompt / --no-cache-prompt", "", "_CACHE_PROMPT", "reuse the prefixes of earlier requests",
       into(serving.request.cache_prompt)},
      {"--cache-dir", "PATH", "SLUICE_CACHE_DIR",
       "a folder that keeps those prefixes through evictions and restarts", into(serving.cache_folder)},
      {"--cache-disk", "MIB", "SLUICE_CACHE_DISK", "the most that they may take there",
       into(serving.cache_folder_mebibytes, {1})},
      {"--slots / --no-slots", "", "_ENDPOINT_SLOTS", "answer /slots", into(options.api.slots_route)},
      {"--props", "", "_ENDPOINT_PROPS", "answer POST /props, which changes nothing",
       into(options.api.props_route)},
      {"-to --timeout", "SECONDS", "_TIMEOUT", "how long a client may leave a reply unread",
       into(options.listen.timeout_seconds, {1, 1'000'000})},
      {"--sse-ping-interval", "SECONDS", "_SSE_PING_INTERVAL",
       "the silence after which a stream gets a heartbeat; -1 for never",
       into(options.api.heartbeat_seconds)},
  };
  return {"Serving", "serve", std::move(flags)};
}

FlagGroup adapter_flags(Options& options) {
  std::vector<AdapterSource>& adapters = options.source.adapters;
  const auto plain = [&adapters](Text list) {
    for (const std::string& path : split_list(list)) adapters.push_back({.path = path});
  };
  const auto scaled = [&adapters](Text list) {
    for (const std::string& item : split_list(list)) {
      const size_t colon = item.rfind(':');
      if (colon == Text::npos) throw InputError("expected PATH:SCALE, found '{}'", item);
      const Bounds<float> bounds{-kLargestAdapterScale, kLargestAdapterScale};
      adapters.push_back(
          {.path = item.substr(0, colon), .scale = parse_number(item.substr(colon + 1), bounds)});
    }
  };
  std::vector<Flag> flags = {
      {"--lora", "PATH,...", "", "LoRA adapters, as GGUF files or PEFT folders", {plain}},
      {"--lora-scaled", "PATH:SCALE,...", "", "the same, each with its scale", {scaled}},
      {"--lora-init-without-apply", "", "", "start with every adapter at a scale of 0",
       into(options.serving.adapters_start_off)},
      {"--slot-save-path", "PATH", "", "a folder to save slots in; turns on save, restore and erase",
       into(options.serving.slot_folder)},
  };
  return {"Adapters and slots", "serve", std::move(flags)};
}

FlagGroup access_flags(AccessOptions& access) {
  const auto add_keys = [&access](const std::vector<std::string>& keys) {
    if (keys.empty()) throw InputError("it holds no key; give one, or leave it out to serve without keys");
    access.api_keys.insert(access.api_keys.end(), keys.begin(), keys.end());
  };
  std::vector<Flag> flags = {
      {"--api-key",
       "KEY,...",
       "LLAMA_API_KEY",
       "require one of these keys; each has its own prompt cache",
       {[=](Text text) { add_keys(split_list(text)); }}},
      {"--api-key-file",
       "PATH",
       "_API_KEY_FILE",
       "more keys, one a line; a line that starts with # is a comment",
       {[=](Text path) { add_keys(parse_key_file(read_text_file(path))); }}},
      {"--allow-unauthenticated", "", "SLUICE_ALLOW_UNAUTHENTICATED", "listen beyond loopback without a key",
       into(access.allow_unauthenticated)},
      {"--allowed-hosts", "NAME,...", "SLUICE_ALLOWED_HOSTS",
       "names to accept in the Host header besides loopback's; * for any", into(access.allowed_hosts)},
      {"--cors-origins", "ORIGIN,...", "_CORS_ORIGINS",
       "web pages that may call the API; localhost for any on loopback, * for any",
       into(access.cors_origins)},
      {"--cors-methods", "LIST", "_CORS_METHODS", "the methods that they may use", into(access.cors_methods)},
      {"--cors-headers", "LIST", "_CORS_HEADERS", "the headers that they may send",
       into(access.cors_headers)},
      {"--cors-credentials / --no-cors-credentials", "", "_CORS_CREDENTIALS",
       "whether they may send credentials", into(access.cors_credentials)},
  };
  return {"Access", "serve", std::move(flags)};
}

FlagGroup chat_flags(ServingOptions& serving) {
  const auto template_text = [&serving](Text text) {
    const std::optional<Text> builtin = builtin_chat_template(text);
    if (!builtin && text.find("{{") == Text::npos && text.find("{%") == Text::npos) {
      throw InputError("'{}' is neither Jinja nor a built-in name; for a file, use --chat-template-file",
                       text);
    }
    serving.chat_template = builtin.value_or(text);
  };
  const auto template_file = [&serving](Text path) {
    serving.chat_template = read_text_file(path);
    if (trim(serving.chat_template).empty()) throw InputError("{} is empty", path);
  };
  const auto variables = [&serving](Text text) {
    serving.template_variables = merge_json_objects(serving.template_variables, text);
  };
  const auto reasoning = [=](Text text) {
    if (text != "auto") variables(fmt::format(R"({{"enable_thinking": {}}})", parse_boolean(text)));
  };
  const auto reasoning_format = [&serving](Text text) {
    const std::optional<bool> separates = separates_reasoning(lower_case(text));
    if (!separates) throw InputError("expected {}, found '{}'", kReasoningFormats, text);
    serving.separate_reasoning = *separates;
  };
  // Each family has its own variable for this.
  const auto preserve = [=](Text text) {
    const bool keep = parse_boolean(text);
    variables(fmt::format(R"({{"preserve_thinking": {0}, "keep_past_thinking": {0}, "clear_thinking": {1},
                               "drop_thinking": {1}, "truncate_history_thinking": {1}}})",
                          keep, !keep));
  };
  const auto system_prompt = [&serving](Text path) {
    serving.system_prompt = replace_all(trim(read_text_file(path)), "\r\n", "\n");
    if (serving.system_prompt.empty()) throw InputError("{} is empty", path);
    if (!is_whole_text(serving.system_prompt)) throw InputError("{} is not UTF-8", path);
  };
  std::vector<Flag> flags = {
      {"--chat-template", "JINJA|NAME", "_CHAT_TEMPLATE", "replaces the model's template", {template_text}},
      {"--chat-template-file", "PATH", "_CHAT_TEMPLATE_FILE", "the same, from a file", {template_file}},
      {"--chat-template-kwargs",
       "JSON",
       "_CHAT_TEMPLATE_KWARGS",
       "an object of variables for the template",
       {variables}},
      {"-rea --reasoning",
       "on|off|auto",
       "_REASONING",
       "whether the model thinks; auto leaves it to the template",
       {reasoning, "auto"}},
      {"--reasoning-format",
       "FORMAT",
       "_THINK",
       "none leaves thoughts in the content; deepseek gives them a field",
       {reasoning_format, "deepseek"}},
      {"--reasoning-budget", "N", "_THINK_BUDGET", "the most tokens of thinking; -1 for no limit",
       into(serving.thinking_budget, {-1})},
      {"--reasoning-preserve / --no-reasoning-preserve",
       "",
       "_REASONING_PRESERVE",
       "ask the template to keep the thoughts of earlier turns",
       {preserve}},
      {"--system-prompt-file",
       "PATH",
       "",
       "the system message of chats that begin with none",
       {system_prompt}},
      {"--prefill-assistant / --no-prefill-assistant", "", "_PREFILL_ASSISTANT",
       "continue a final assistant message; off reads it as a finished turn",
       into(serving.prefill_assistant)},
  };
  return {"Chat", "serve", std::move(flags)};
}

FlagGroup sampling_flags(ServingOptions& serving) {
  SamplingDefaults& given = serving.sampling;
  Request& request = serving.request;
  SamplingParameters& plain = request.sampling;
  const auto max_tokens = [&request](Text text) {
    const int count = parse_number<int>(text, {-2});  // llama-server's -2 is "until the context is full"
    request.max_tokens = count < 0 ? std::nullopt : std::optional(count);
  };
  const auto seed = [&plain](Text text) { plain.seed = seed_or_random(parse_number<int64_t>(text)); };
  const auto grammar_file = [&serving](Text path) {
    serving.grammar = read_text_file(path);
    if (trim(serving.grammar).empty()) throw InputError("{} is empty", path);
  };
  const auto schema = [&serving](Text text) {
    compile_json_schema(text, SchemaUse::reply);  // for its check
    serving.json_schema = text;
  };
  const auto schema_file = [=](Text path) { schema(read_text_file(path)); };
  std::vector<Flag> flags = {
      {"-n --predict --n-predict",
       "N",
       "_N_PREDICT",
       "the most tokens in a reply; -1 for no limit",
       {max_tokens, "-1"}},
      {"--temp --temperature", "X", "", "0 takes the likeliest token",
       into(given.temperature, plain.temperature)},
      {"--top-k", "N", "_TOP_K", "keep this many tokens; 0 for all", into(given.top_k, plain.top_k)},
      {"--top-p", "X", "", "keep this much probability", into(given.top_p, plain.top_p)},
      {"--min-p", "X", "", "keep tokens this likely, relative to the best", into(given.min_p, plain.min_p)},
      {"--repeat-last-n", "N", "", "how many past tokens the penalties see",
       into(given.repeat_last_n, plain.repeat_last_n, {0})},
      {"--repeat-penalty", "X", "", "scales down the logits of those tokens",
       into(given.repeat_penalty, plain.repeat_penalty, {0.001F})},
      {"--presence-penalty", "X", "", "is subtracted from them once", into(plain.presence_penalty)},
      {"--frequency-penalty", "X", "", "is subtracted for each use", into(plain.frequency_penalty)},
      {"-s --seed", "N", "", "-1 for a random one", {seed, "-1"}},
      {"--ignore-eos", "", "", "never sample a token that ends the reply", into(plain.ignore_eos)},
      {"-sp --special", "", "", "print control tokens in replies", into(request.print_control_tokens)},
      {"--grammar", "GBNF", "", "holds replies to this grammar", into(serving.grammar)},
      {"--grammar-file", "PATH", "", "the same, from a file", {grammar_file}},
      {"-j --json-schema", "JSON", "", "holds replies to this JSON Schema", {schema}},
      {"-jf --json-schema-file", "PATH", "", "the same, from a file", {schema_file}},
  };
  return {"Sampling defaults (a request overrides a flag, and a flag the model's file)", "serve",
          std::move(flags)};
}

FlagGroup embedding_flags(ServingOptions& serving) {
  const auto pooling = [&serving](Text text) {
    const auto index = std::ranges::find(kPoolingNames, lower_case(text)) - kPoolingNames.begin();
    if (index == std::ssize(kPoolingNames))
      throw InputError("expected one of {}, found '{}'", fmt::join(kPoolingNames, ", "), text);
    serving.pooling = static_cast<Pooling>(index);
  };
  const auto rerank = [&serving](Text text) {
    if (parse_boolean(text)) serving.pooling = Pooling::rank;
  };
  std::vector<Flag> flags = {
      {"--embedding --embeddings", "", "_EMBEDDINGS",
       "also give embeddings from a model that was made to generate", into(serving.embeddings)},
      {"--pooling",
       "none|mean|cls|last|rank",
       "_POOLING",
       "how tokens make one vector, in place of the model's own way",
       {pooling}},
      {"--rerank --reranking", "", "_RERANKING", "the same as --pooling rank", {rerank}},
  };
  return {"Embeddings", "serve", std::move(flags)};
}

FlagGroup bench_flags(BenchOptions& bench) {
  std::vector<Flag> flags = {
      {"--prompt-tokens", "N,...", "", "prompt lengths to time", into(bench.prompt_tokens, {1})},
      {"--depths", "N,...", "", "tokens already in the cache", into(bench.depths, {0})},
      {"--rows", "N,...", "", "sequences that decode together", into(bench.rows, {1})},
      {"--json", "PATH", "", "also save the run in this file", into(bench.json)},
      {"--compare", "BEFORE[,AFTER]", "", "compare a saved run with this one, or with another and no model",
       into(bench.compared)},
  };
  return {"sluice bench", "bench", std::move(flags)};
}

FlagGroup perplexity_flags(PerplexityOptions& perplexity) {
  std::vector<Flag> flags = {
      {"-f --file", "PATH", "", "the text to score, in chunks of --ctx-size tokens, or else 512",
       into(perplexity.text_file)},
      {"--chunks", "N", "", "the most chunks to score; -1 for all", into(perplexity.chunks, {-1})},
      {"--kl-base", "PATH", "", "another model, to measure KL divergence from", into(perplexity.kl_base)},
  };
  return {"sluice perplexity", "perplexity", std::move(flags)};
}

FlagGroup quantize_flags(Options& options) {
  const auto type = [&options](Text text) { options.source.quantize = &find_recipe(text); };
  std::vector<Flag> flags = {
      {"-o --output", "PATH", "", "the GGUF file to write", into(options.quantize.output)},
      {"--type", "TYPE", "", "Q8_0, Q6_K, Q5_K_M, Q4_K_M, Q4_0 or IQ4_XS", {type}},
      {"--allow-requantize", "", "", "round a quantised model again, which adds to its error",
       into(options.quantize.allow_requantize)},
  };
  return {"sluice quantize", "quantize", std::move(flags)};
}

}  // namespace

FlagTable flag_table(Options& options) {
  return {general_flags(options),
          model_flags(options),
          memory_flags(options.source, options.cpu),
          serving_flags(options),
          adapter_flags(options),
          access_flags(options.access),
          chat_flags(options.serving),
          sampling_flags(options.serving),
          sampler_flags(options.serving),
          context_flags(options.serving),
          embedding_flags(options.serving),
          bench_flags(options.bench),
          perplexity_flags(options.perplexity),
          quantize_flags(options),
          ignored_flags(),
          refused_flags()};
}

}  // namespace sluice
