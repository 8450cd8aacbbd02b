// The routes for LoRA adapters, and the request field that chooses among them.
#pragma once

#include <vector>

#include "server/api/call.h"

namespace sluice::native {

// [{"id": 0, "scale": 0.5}, ...], in which those that are not listed are off. Throws HttpError.
std::vector<AdapterScale> read_adapters(const Field& list, const ServedModel& model);

HttpResponse list_adapters(const Call& call);
HttpResponse set_adapters(const Call& call);

}  // namespace sluice::native
