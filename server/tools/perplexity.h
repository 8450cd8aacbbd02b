// `sluice perplexity`: how well a model predicts a text, and how far it strays from another model.
//
// The method is llama-perplexity's, so that figures compare: the text is cut into chunks that each
// start from an empty cache, and only the second half of each is scored.
#pragma once

#include <filesystem>

namespace sluice {

class Backend;
class Checkpoint;
class Model;

struct PerplexityOptions {
  std::filesystem::path text_file;
  int context = 512;              // tokens in a chunk
  int chunks = -1;                // the most to score; -1 for all
  std::filesystem::path kl_base;  // the model to measure KL divergence from; empty for none
};

// Prints the figures to standard output. `model` is loaded from `checkpoint`, with no pages reserved
// yet. The base model is loaded on `backend`, and never quantised. Throws InputError.
void run_perplexity(const Checkpoint& checkpoint, Model& model, Backend& backend,
                    const PerplexityOptions& options);

}  // namespace sluice
