// A loaded model as it serves embeddings or reranks: the embedder, and what its inputs must satisfy.
#pragma once

#include <string>

#include "engine/embedding/embedder.h"
#include "server/served_model.h"

namespace sluice {

struct ServedEmbedder {
  // The weights and the back end must outlive it. Throws InputError.
  ServedEmbedder(const LoadedWeights& weights, const ServingOptions& options, Backend& backend);

  Pooling pooling;
  Embedder embedder;
  int width = 0;              // of a vector
  int context_tokens = 0;     // the longest input
  int truncated_tokens = 0;   // where an input is cut, if a request asks for that
  std::string rerank_prompt;  // empty if a query and a document are simply joined
};

}  // namespace sluice
