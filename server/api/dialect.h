// One vendor's API: its routes, and the shape of its errors.
#pragma once

#include <string_view>
#include <vector>

#include "server/api/call.h"
#include "server/http/error.h"

namespace sluice {

struct Route {
  std::string_view method;
  std::string_view path;  // a final '*' stands for any ending
  // Throws HttpError or InputError. Null for a route that is not built yet, which answers 501.
  HttpResponse (*handler)(const Call&) = nullptr;
  bool needs_key = true;
};

struct Dialect {
  std::vector<Route> routes;
  Json (*error_body)(const HttpError&) = nullptr;
};

const Dialect& openai_dialect();
const Dialect& responses_dialect();
const Dialect& anthropic_dialect();
const Dialect& ollama_dialect();
const Dialect& native_dialect();  // llama-server's own

}  // namespace sluice
