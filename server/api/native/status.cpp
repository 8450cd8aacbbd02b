// /props and GET /slots
#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/api/native/routes.h"

namespace sluice::native {
namespace {

Json slot_json(size_t id, const SlotStatus& slot, const Call& call) {
  Json body = {{"id", id},
               {"n_ctx", call.model.context_tokens()},
               {"speculative", false},
               {"is_processing", slot.busy}};
  if (!slot.task || slot.task->request->cache_domain != call.cache_domain()) return body;
  const SlotTask& task = *slot.task;
  const std::optional<int> limit = task.request->max_tokens;
  const Json next_token = {{"has_next_token", slot.busy},
                           {"has_new_line", task.has_new_line},
                           {"n_remain", limit ? std::max(0, *limit - task.usage.generated) : -1},
                           {"n_decoded", task.usage.generated}};
  body.update({{"id_task", task.id},
               {"n_prompt_tokens", task.request->prompt.size()},
               {"n_prompt_tokens_processed", task.prompt_computed},
               {"n_prompt_tokens_cache", task.usage.cached},
               {"params", settings_json(*task.request)},
               {"next_token", Json::array({next_token})}});
  return body;
}

}  // namespace

Json settings_json(const Request& request) {
  const SamplingParameters& sampling = request.sampling;
  Json samplers = Json::array();
  for (const SamplerKind kind : sampling.order) samplers.push_back(name_of(kind));
  Json adapters = Json::array();
  for (const auto [id, scale] : request.adapters) adapters.push_back({{"id", id}, {"scale", scale}});
  return {{"seed", static_cast<int64_t>(sampling.seed.value_or(kRandomSeed))},
          {"temperature", sampling.temperature},
          {"dynatemp_range", sampling.dynatemp_range},
          {"dynatemp_exponent", sampling.dynatemp_exponent},
          {"top_k", sampling.top_k},
          {"top_p", sampling.top_p},
          {"min_p", sampling.min_p},
          {"top_n_sigma", sampling.top_n_sigma},
          {"xtc_probability", sampling.xtc.probability},
          {"xtc_threshold", sampling.xtc.threshold},
          {"typical_p", sampling.typical_p},
          {"min_keep", sampling.min_keep},
          {"repeat_last_n", sampling.repeat_last_n},
          {"repeat_penalty", sampling.repeat_penalty},
          {"presence_penalty", sampling.presence_penalty},
          {"frequency_penalty", sampling.frequency_penalty},
          {"dry_multiplier", sampling.dry.multiplier},
          {"dry_base", sampling.dry.base},
          {"dry_allowed_length", sampling.dry.allowed_length},
          {"dry_penalty_last_n", sampling.dry.last_n},
          {"mirostat", sampling.mirostat.version},
          {"mirostat_tau", sampling.mirostat.tau},
          {"mirostat_eta", sampling.mirostat.eta},
          {"adaptive_target", sampling.adaptive.target},
          {"adaptive_decay", sampling.adaptive.decay},
          {"ignore_eos", sampling.ignore_eos},
          {"max_tokens", request.max_tokens.value_or(-1)},
          {"n_predict", request.max_tokens.value_or(-1)},
          {"n_keep", request.shift.keep},
          {"n_discard", request.shift.discard},
          {"post_sampling_probs", request.logprobs_after_sampling},
          {"n_probs", request.logprobs.value_or(0)},
          {"lora", adapters},
          {"samplers", samplers}};
}

HttpResponse props(const Call& call) {
  ServedModel& model = call.model;
  const ChatTemplate* chat = model.chat_template();
  const auto spelling = [&](std::optional<Token> token) {
    return token ? model.tokenizer().piece(*token) : "";
  };
  return json_response({
      {"default_generation_settings",
       {{"params", settings_json(model.default_request())}, {"n_ctx", model.context_tokens()}}},
      {"total_slots", model.generates() ? model.engine().status().slots.size() : 1},
      {"model_alias", model.name()},
      {"model_path", model.weights().path.string()},
      {"model_ftype", format_info(model.weights().format).name},
      {"modalities", {{"vision", false}, {"video", false}, {"audio", false}}},
      {"chat_template", chat != nullptr ? chat->source() : ""},
      {"chat_template_caps", (chat != nullptr ? chat->capabilities() : ChatCapabilities()).by_name()},
      {"bos_token", spelling(model.tokenizer().bos())},
      {"eos_token", spelling(model.tokenizer().eos())},
      {"build_info", kBuildName},
      {"is_sleeping", false},
      {"endpoint_slots", call.options.slots_route},
      {"endpoint_props", call.options.props_route},
      {"endpoint_metrics", false},
      {"ui", false},
      {"ui_settings", Json::object()},
      {"cors_proxy_enabled", false},
  });
}

HttpResponse change_props(const Call& call) {
  if (!call.options.props_route) throw HttpError(501, "POST /props needs --props");
  return json_response({{"success", true}});
}

HttpResponse slots(const Call& call) {
  if (!call.options.slots_route) throw HttpError(501, "/slots was turned off by --no-slots");
  const std::vector<SlotStatus> slots = call.model.engine().status().slots;
  const auto strict = call.http.query.find("fail_on_no_slot");
  if (strict != call.http.query.end() && strict->second != "0" &&
      std::ranges::all_of(slots, &SlotStatus::busy)) {
    throw HttpError(503, "no slot available");
  }
  Json body = Json::array();
  for (size_t id = 0; id < slots.size(); ++id) body.push_back(slot_json(id, slots[id], call));
  return json_response(body);
}

}  // namespace sluice::native
