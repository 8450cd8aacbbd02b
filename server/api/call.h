// What a route's handler is given: a request that has passed the guards, and the model that it is for.
#pragma once

#include "server/api/field.h"
#include "server/http/error.h"
#include "server/http/message.h"
#include "server/served_model.h"

namespace sluice {

struct ApiOptions {
  float heartbeat_seconds = 2;  // 0 or less for none
  bool slots_route = true;
  bool props_route = false;  // POST /props
};

struct Call {
  const HttpRequest& http;
  ServedModel& model;
  const ApiOptions& options;
  int key_number = 0;      // see Guard::authenticate
  std::string key_name{};  // see Guard::key_name

  // It is the same after a restart, since prompts on disk are kept by it.
  std::string cache_domain() const { return key_name; }

  // Reads the body from the socket: call it once.
  Field body() const { return Field::parse(http.read_body()); }
};

// Names this build in replies.
inline constexpr std::string_view kBuildName = "sluice-" SLUICE_VERSION;

}  // namespace sluice
