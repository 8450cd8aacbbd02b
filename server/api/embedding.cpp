#include "server/api/embedding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/embedding/input_maker.h"
#include "server/api/request_fields.h"
#include "server/http/error.h"
#include "server/served_embedder.h"

namespace sluice {
namespace {

// Of one request.
constexpr size_t kMostInputs = 1 << 16;
constexpr size_t kMostTokens = 1 << 24;
constexpr size_t kMostValues = 1 << 25;

ServedEmbedder& embedder_for(const Call& call, bool ranking) {
  ServedEmbedder* served = call.model.embedder();
  if (served != nullptr && (served->pooling == Pooling::rank) == ranking) return *served;
  throw HttpError(501,
                  ranking             ? "this model does not rerank: serve one that has a scoring head"
                  : served != nullptr ? "this model is a reranker, and gives no embeddings"
                                      : "this server gives no embeddings: start it with --embeddings",
                  "not_supported");
}

// One request's inputs, held to the limits as they are gathered.
class Inputs {
 public:
  Inputs(const Call& call, ServedEmbedder& served, bool truncate)
      : call_(&call),
        served_(&served),
        maker_(call.model.tokenizer(), truncate ? std::optional(served.truncated_tokens) : std::nullopt) {}

  const InputMaker& maker() const { return maker_; }
  size_t count() const { return inputs_.size(); }
  size_t tokens() const { return tokens_; }

  void add(EmbeddingInput input, const Field& source) {
    const int length = static_cast<int>(input.tokens.size());
    if (length == 0) source.reject("must not be empty");
    if (length > served_->context_tokens) refuse_length(source, length);
    tokens_ += length;
    if (count() == kMostInputs || tokens_ > kMostTokens) {
      source.reject(
          fmt::format("is past the limit of {} inputs and {} tokens in a request", kMostInputs, kMostTokens));
    }
    input.tokens.shrink_to_fit();
    inputs_.push_back(std::move(input));
  }

  // Call once.
  std::vector<Embedding> compute() {
    auto results = served_->embedder.embed(std::exchange(inputs_, {}), call_->http.require_client);
    for (const Embedding& values : results) {
      if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        throw HttpError(500, "the model gave a value that is not a finite number");
    }
    return results;
  }

 private:
  [[noreturn]] void refuse_length(const Field& source, int length) const {
    HttpError error(
        400,
        fmt::format("'{}' makes an input of {} tokens, which is more than the context of {} tokens",
                    source.path(), length, served_->context_tokens),
        "context_length_exceeded", source.path());
    error.prompt_tokens = length;
    error.context_tokens = served_->context_tokens;
    throw HttpError(error);
  }

  const Call* call_;
  ServedEmbedder* served_;
  InputMaker maker_;
  std::vector<EmbeddingInput> inputs_;
  size_t tokens_ = 0;
};

[[noreturn]] void refuse_foreign_ids(const Field& ids, std::string_view sign) {
  ids.reject(
      fmt::format("{}, so the ids may be another tokenizer's: send text, which in LangChain's "
                  "OpenAIEmbeddings takes check_embedding_ctx_length=False",
                  sign));
}

std::vector<Token> read_input(const Field& input, const Tokenizer& tokenizer) {
  if (input.is_string() ? input.string().empty() : input.is_array() && input.size() == 0)
    input.reject("must not be empty");
  const auto is_foreign = [&](const Field& id) { return id.is_number() && id.integer() >= tokenizer.size(); };
  if (input.is_array() && std::ranges::any_of(input.items(), is_foreign))
    refuse_foreign_ids(input, fmt::format("has an id past this model's last, {}", tokenizer.size() - 1));
  return read_tokens(input, tokenizer, {});
}

void add_inputs(const EmbeddingOrder& order, const Tokenizer& tokenizer, Inputs& inputs) {
  const Field& input = order.input;
  if (!input.is_array() || input.size() == 0 || std::ranges::any_of(input.items(), &Field::is_number)) {
    inputs.add(inputs.maker().single(read_input(input, tokenizer)), input);
    return;
  }
  for (const Field& item : input.items()) {
    std::vector<Token> tokens = read_input(item, tokenizer);
    if (order.doubts_ids && item.is_array() && !inputs.maker().is_marked(tokens))
      refuse_foreign_ids(item, "does not start and end with markers of this model");
    inputs.add(inputs.maker().single(std::move(tokens)), item);
  }
}

// See EmbeddingOrder::norm. Powers are taken of values of at most 1, so that no p overflows.
void scale(Embedding& values, int norm) {
  constexpr double kInt16Range = 32760;
  double largest = 0;
  for (const float value : values) largest = std::max<double>(largest, std::abs(value));
  if (norm < 0 || largest == 0) return;
  double sum = 0;
  for (const float value : values) sum += std::pow(std::abs(value) / largest, norm);
  const double divisor = norm == 0 ? largest / kInt16Range : largest * std::pow(sum, 1.0 / norm);
  for (float& value : values) value = static_cast<float>(value / divisor);
}

}  // namespace

Embeddings embed(const Call& call, const EmbeddingOrder& order) {
  ServedEmbedder& served = embedder_for(call, /*ranking=*/false);
  const bool pooled = served.pooling != Pooling::none;
  if (!pooled && !order.per_token) {
    throw HttpError(400,
                    "pooling 'none' gives a vector for each token: use /embeddings, or another --pooling",
                    "invalid_value");
  }
  const int size = order.dimensions ? order.dimensions.integer_within(1, served.width) : served.width;
  if (!pooled && size != served.width) order.dimensions.reject("does not apply under pooling 'none'");

  Inputs inputs(call, served, order.truncate);
  add_inputs(order, call.model.tokenizer(), inputs);
  if ((pooled ? inputs.count() : inputs.tokens()) * served.width > kMostValues)
    order.input.reject(fmt::format("would give more than {} values: send less at a time", kMostValues));

  Embeddings result{
      .vectors = inputs.compute(), .size = size, .prompt_tokens = static_cast<int>(inputs.tokens())};
  if (!pooled) return result;
  for (Embedding& vector : result.vectors) {
    vector.resize(size);
    scale(vector, order.norm);
  }
  return result;
}

Ranking rank(const Call& call, const RankingOrder& order) {
  ServedEmbedder& served = embedder_for(call, /*ranking=*/true);
  const auto encode = [&](const std::string& text) {
    return call.model.tokenizer().encode(text, {.parse_special = false});
  };
  const std::string& query = order.query.string();
  const std::vector<Token> query_tokens = encode(query);
  if (!order.documents.is_array()) order.documents.expected("an array of strings");

  Inputs inputs(call, served, order.truncate);
  for (const Field& document : order.documents.items()) {
    const std::string& text = document_text(document);
    inputs.add(served.rerank_prompt.empty() ? inputs.maker().pair(query_tokens, encode(text))
                                            : inputs.maker().filled(served.rerank_prompt, query, text),
               document);
  }

  Ranking ranking{.entries = {}, .prompt_tokens = static_cast<int>(inputs.tokens())};
  for (int index = 0; const Embedding& score : inputs.compute())
    ranking.entries.push_back({index++, score[0]});
  std::ranges::stable_sort(ranking.entries, std::greater(), &Ranking::Entry::score);
  return ranking;
}

const std::string& document_text(const Field& document) {
  return (document.is_object() ? document["text"] : document).string();
}

}  // namespace sluice
