#include "server/api/openai/routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/api/dialect.h"
#include "server/api/embedding_routes.h"
#include "server/api/reply_fields.h"

namespace sluice::openai {
namespace {

Json model_json(const ServedModel& model, const std::string& name) {
  const Checkpoint& checkpoint = *model.weights().checkpoint;
  // llama.cpp's numbers for the kinds of tokenizer.
  const TokenizerKind kind = model.tokenizer().kind();
  const int vocabulary_type = kind == TokenizerKind::sentence_piece   ? 1
                              : kind == TokenizerKind::byte_level_bpe ? 2
                                                                      : 3;
  return {{"id", name},
          {"object", "model"},
          {"created", model.loaded_at()},
          {"owned_by", "sluice"},
          {"aliases", model.names()},
          {"tags", Json::array()},
          {"meta",
           {{"vocab_type", vocabulary_type},
            {"n_vocab", checkpoint.config().vocabulary_size},
            {"n_ctx", model.context_tokens()},
            {"n_ctx_train", checkpoint.config().trained_context},
            {"n_embd", checkpoint.config().width},
            {"n_params", checkpoint.description().parameters},
            {"size", checkpoint.description().bytes},
            {"ftype", format_info(model.weights().format).name}}}};
}

HttpResponse list_models(const Call& call) {
  const std::string& name = call.model.name();
  // Some clients of llama-server read this second list, which is shaped like Ollama's.
  const Json listed = {{"name", name},
                       {"model", name},
                       {"type", "model"},
                       {"capabilities", {call.model.generates() ? "completion" : "embedding"}}};
  return json_response({{"object", "list"},
                        {"data", Json::array({model_json(call.model, name)})},
                        {"models", Json::array({listed})}});
}

HttpResponse retrieve_model(const Call& call) {
  const std::string name = call.http.path.substr(std::string_view("/v1/models/").size());
  if (name.empty()) return list_models(call);
  if (std::ranges::count(call.model.names(), name) == 0) {
    throw HttpError(
        404, fmt::format("the model '{}' does not exist; this server has '{}'", name, call.model.name()),
        "model_not_found", "model");
  }
  return json_response(model_json(call.model, name));
}

}  // namespace

Json error_body(const HttpError& error) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json body = error_json(error);
  body["param"] = or_null(error.field);
  body["code"] = or_null(error.code);
  return {{"error", body}};
}

}  // namespace sluice::openai

const sluice::Dialect& sluice::openai_dialect() {
  using namespace openai;
  static const Dialect kDialect = {
      .routes =
          {
              {"POST", "/v1/chat/completions", chat_completions},
              {"POST", "/chat/completions", chat_completions},
              {"POST", "/v1/completions", completions},
              {"POST", "/v1/embeddings", openai_embeddings},
              {"POST", "/v1/rerank", rerank},
              {"POST", "/v1/reranking", rerank},
              {"GET", "/v1/models", list_models},
              {"GET", "/models", list_models},
              {"GET", "/v1/models/*", retrieve_model},
              // Not built yet.
              {"POST", "/v1/chat/completions/*"},
              {"POST", "/v1/audio/*"},
          },
      .error_body = error_body,
  };
  return kDialect;
}
