// Vectors are written straight to text: a JSON value would hold each float as a double, and print 17 digits.
#include "server/api/embedding_routes.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <limits>
#include <nlohmann/json.hpp>
#include <span>

#include "server/api/embedding.h"

namespace sluice {
namespace {

constexpr int kNoLimit = std::numeric_limits<int>::max();

EmbeddingOrder read_embedding_order(const Field& body) {
  EmbeddingOrder order{.input = body[body["content"] && !body["input"] ? "content" : "input"],
                       .dimensions = body["dimensions"]};
  body["truncate"].read(order.truncate);
  if (const Field norm = body["embd_normalize"]) order.norm = norm.integer_within(-1, kNoLimit);
  return order;
}

// What OpenAI's reply has besides its list.
Json envelope(const Call& call, const Field& body, int tokens) {
  return {{"model", body["model"].is_string() ? body["model"].string() : call.model.name()},
          {"object", "list"},
          {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}}};
}

std::string as_array(std::span<const float> values) { return fmt::format("[{}]", fmt::join(values, ",")); }

std::string as_base64(std::span<const float> values) {
  std::string text((values.size_bytes() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(values.data()),
                  static_cast<int>(values.size_bytes()));
  return '"' + text + '"';
}

bool wants_base64(const Field& format) {
  if (format && format.string() != "float" && format.string() != "base64")
    format.expected(R"("float" or "base64")");
  return format && format.string() == "base64";
}

// LangChain turns text into the ids of OpenAI's tokenizer, and sends lists of them through OpenAI's SDK.
bool may_be_langchain(const Call& call, const Field& model) {
  const std::string_view agent = call.http.header("user-agent");
  return agent.find("OpenAI/") != std::string_view::npos ||
         agent.find("langchain") != std::string_view::npos ||
         (model.is_string() && model.string().starts_with("text-embedding-"));
}

}  // namespace

HttpResponse openai_embeddings(const Call& call) {
  const Field body = call.body();
  const auto spell = wants_base64(body["encoding_format"]) ? as_base64 : as_array;
  EmbeddingOrder order = read_embedding_order(body);
  order.doubts_ids = may_be_langchain(call, body["model"]);
  const Embeddings embeddings = embed(call, order);

  std::string text = to_text(envelope(call, body, embeddings.prompt_tokens));
  text.back() = ',';
  text += R"("data":[)";
  for (size_t i = 0; i < embeddings.vectors.size(); ++i) {
    text += fmt::format(R"({}{{"object":"embedding","index":{},"embedding":{}}})", i == 0 ? "" : ",", i,
                        spell(embeddings.vectors[i]));
  }
  return {.body = std::move(text) + "]}"};
}

HttpResponse native_embeddings(const Call& call) {
  EmbeddingOrder order = read_embedding_order(call.body());
  order.per_token = true;
  const Embeddings embeddings = embed(call, order);

  std::string text = "[";
  for (size_t i = 0; i < embeddings.vectors.size(); ++i) {
    text += fmt::format(R"({}{{"index":{},"embedding":[)", i == 0 ? "" : ",", i);
    const std::span<const float> rows = embeddings.vectors[i];
    for (size_t first = 0; first < rows.size(); first += embeddings.size)
      text += (first == 0 ? "" : ",") + as_array(rows.subspan(first, embeddings.size));
    text += "]}";
  }
  return {.body = std::move(text) + "]"};
}

HttpResponse rerank(const Call& call) {
  const Field body = call.body();
  const bool tei = body["texts"] && !body["documents"];
  RankingOrder order{.query = body["query"], .documents = body[tei ? "texts" : "documents"]};
  body["truncate"].read(order.truncate);
  bool with_text = false;
  body[tei ? "return_text" : "return_documents"].read(with_text);
  const int most = body["top_n"] ? body["top_n"].integer_within(0, kNoLimit) : kNoLimit;
  const Ranking ranking = rank(call, order);

  Json results = Json::array();
  for (const auto& [index, score] : ranking.entries | std::views::take(most)) {
    Json& result = results.emplace_back(Json{{"index", index}, {tei ? "score" : "relevance_score", score}});
    if (with_text) (tei ? result : result["document"])["text"] = document_text(order.documents.item(index));
  }
  if (tei) return json_response(results);
  Json reply = envelope(call, body, ranking.prompt_tokens);
  reply["results"] = std::move(results);
  return json_response(reply);
}

}  // namespace sluice
