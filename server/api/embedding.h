// Turns a request's inputs into vectors, and a query and documents into scores, for every dialect.
//
// Both wait for their result, and a client that hangs up cancels the work. Both throw HttpError: 400 for
// a field at fault, and 501 if the model cannot do the job.
#pragma once

#include <string>
#include <vector>

#include "server/api/call.h"

namespace sluice {

struct EmbeddingOrder {
  Field input;       // a string, an array of token ids, or an array of either
  Field dimensions;  // if present, how many of each vector's first values to keep

  bool truncate = false;   // cut a long input short, rather than refuse it
  int norm = 2;            // the p-norm that is scaled to 1; -1 for none; 0 scales the largest value to 32760
  bool per_token = false;  // the dialect can write what pooling `none` gives
  bool doubts_ids = false;  // lists of ids in a list must show by their markers that they are this model's
};

struct Embeddings {
  // One for each input: [size], or under pooling `none` [tokens, size] and not scaled.
  std::vector<std::vector<float>> vectors;
  int size = 0;
  int prompt_tokens = 0;  // of all inputs
};

Embeddings embed(const Call& call, const EmbeddingOrder& order);

struct RankingOrder {
  Field query;
  Field documents;  // strings, or objects with a `text`
  bool truncate = false;
};

struct Ranking {
  struct Entry {
    int index;  // of the document
    float score;
  };

  std::vector<Entry> entries;  // best first
  int prompt_tokens = 0;
};

Ranking rank(const Call& call, const RankingOrder& order);

const std::string& document_text(const Field& document);

}  // namespace sluice
