// The routes that embed and rerank, in OpenAI's, llama-server's, Jina's and TEI's forms.
#pragma once

#include "server/api/call.h"

namespace sluice {

HttpResponse openai_embeddings(const Call& call);
HttpResponse native_embeddings(const Call& call);
HttpResponse rerank(const Call& call);

}  // namespace sluice
