// llama-server's own API.
#pragma once

#include "server/api/call.h"
#include "server/http/error.h"

namespace sluice::native {

HttpResponse completion(const Call& call);
HttpResponse infill(const Call& call);

HttpResponse props(const Call& call);
HttpResponse change_props(const Call& call);
HttpResponse slots(const Call& call);
HttpResponse slot_action(const Call& call);

// A request's effective parameters, without any of its text.
Json settings_json(const Request& request);
Json error_body(const HttpError& error);

}  // namespace sluice::native
