#include "server/api/native/routes.h"

#include <nlohmann/json.hpp>

#include "server/api/dialect.h"
#include "server/api/embedding_routes.h"
#include "server/api/native/adapters.h"
#include "server/api/openai/conversation_fields.h"
#include "server/api/reply_fields.h"
#include "server/api/request_fields.h"
#include "server/api/unbuilt.h"

namespace sluice::native {
namespace {

HttpResponse health(const Call& /*call*/) { return json_response({{"status", "ok"}}); }

HttpResponse tokenize(const Call& call) {
  const Field body = call.body();
  const Tokenizer& tokenizer = call.model.tokenizer();
  EncodeOptions options;
  bool with_pieces = false;
  body["add_special"].read(options.add_special);
  body["parse_special"].read(options.parse_special);
  body["with_pieces"].read(with_pieces);
  const std::vector<Token> tokens = read_tokens(body["content"], tokenizer, options);
  if (!with_pieces) return json_response({{"tokens", tokens}});

  Json pieces = Json::array();
  for (const Token token : tokens) {
    const std::string_view piece = tokenizer.piece(token);
    pieces.push_back({{"id", token}, {"piece", is_whole_text(piece) ? Json(piece) : bytes_json(piece)}});
  }
  return json_response({{"tokens", std::move(pieces)}});
}

HttpResponse detokenize(const Call& call) {
  const Field ids = call.body()["tokens"];
  if (!ids.is_array()) ids.expected("an array of token ids");
  std::vector<Token> tokens;
  for (const Field& id : ids.items()) tokens.push_back(read_token(id, call.model.tokenizer()));
  return json_response({{"content", call.model.tokenizer().decode(tokens)}});
}

HttpResponse apply_template(const Call& call) {
  const Field body = call.body();
  refuse_unbuilt_features(body);
  return json_response({{"prompt", chat_prompt(call.model, openai::read_chat(body)).text}});
}

}  // namespace

Json error_body(const HttpError& error) {
  Json body = error_json(error);
  body["code"] = error.status;
  if (error.context_tokens > 0) body["type"] = "exceed_context_size_error";
  return {{"error", body}};
}

}  // namespace sluice::native

const sluice::Dialect& sluice::native_dialect() {
  using namespace native;
  static const Dialect kDialect = {
      .routes =
          {
              {.method = "GET",
               .path = "/",
               .handler = health,
               .needs_key = false},  // Ollama's clients ask here
              {.method = "GET", .path = "/health", .handler = health, .needs_key = false},
              {.method = "GET", .path = "/v1/health", .handler = health, .needs_key = false},
              {"POST", "/completion", completion},
              {"POST", "/completions", completion},
              {"POST", "/infill", infill},
              {"POST", "/tokenize", tokenize},
              {"POST", "/detokenize", detokenize},
              {"POST", "/apply-template", apply_template},
              {"POST", "/embedding", native_embeddings},
              {"POST", "/embeddings", native_embeddings},
              {"POST", "/rerank", rerank},
              {"POST", "/reranking", rerank},
              {"GET", "/props", props},
              {"POST", "/props", change_props},
              {"GET", "/slots", slots},
              {"POST", "/slots/*", slot_action},
              {"GET", "/lora-adapters", list_adapters},
              {"POST", "/lora-adapters", set_adapters},
              // Not built yet.
              {"GET", "/metrics"},
              {"POST", "/models*"},
          },
      .error_body = error_body,
  };
  return kDialect;
}
