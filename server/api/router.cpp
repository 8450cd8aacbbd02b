#include "server/api/router.h"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "server/api/dialect.h"
#include "server/text.h"

namespace sluice {
namespace {

struct Match {
  const Dialect* dialect = nullptr;
  const Route* route = nullptr;  // has the path, and the method too if any route does
};

Match find_route(const HttpRequest& request) {
  const auto has_path = [&](std::string_view pattern) {
    if (!pattern.ends_with('*')) return request.path == pattern;
    return request.path.starts_with(pattern.substr(0, pattern.size() - 1));
  };
  Match match{.dialect = request.path.starts_with("/v1/") ? &openai_dialect() : &native_dialect()};
  for (const Dialect* dialect : {&responses_dialect(), &openai_dialect(), &anthropic_dialect(),
                                 &ollama_dialect(), &native_dialect()}) {
    for (const Route& route : dialect->routes) {
      if (!has_path(route.path)) continue;
      match = {dialect, &route};
      if (route.method == request.method) return match;
    }
  }
  return match;
}

}  // namespace

HttpResponse Router::respond(const HttpRequest& request) const {
  HttpHeaders cors;
  HttpResponse response;
  try {
    cors = guard_.check_site(request);
    response = request.method == "OPTIONS" ? HttpResponse{.content_type = "text/plain"} : dispatch(request);
  } catch (const HttpError& error) {
    response = refuse(request, error);
  } catch (const InputError& error) {
    response = refuse(request, HttpError(400, error.what()));
  } catch (const std::exception& error) {
    spdlog::error("{} {} failed: {}", request.method, one_line(request.path), one_line(error.what()));
    response = refuse(request, HttpError(500, error.what()));
  }
  response.headers.merge(cors);
  spdlog::debug("{} {} {}", request.method, one_line(request.path), response.status);
  return response;
}

HttpResponse Router::refuse(const HttpRequest& request, const HttpError& error) const {
  HttpResponse response = json_response(find_route(request).dialect->error_body(error), error.status);
  if (error.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (error.status == 501) response.headers["X-Should-Retry"] = "false";  // SDKs would retry any 5xx
  return response;
}

HttpResponse Router::dispatch(const HttpRequest& request) const {
  ServedModel* model = model_;
  if (model == nullptr) throw HttpError(503, "Loading model");

  const Route* route = find_route(request).route;
  const int key_number = route == nullptr || route->needs_key ? guard_.authenticate(request) : 0;
  if (route == nullptr)
    throw HttpError(404, fmt::format("there is no route {}", request.path), "unknown_url");
  if (route->method != request.method) {
    throw HttpError(404, fmt::format("{} takes {}, not {}", request.path, route->method, request.method),
                    "unknown_url");
  }
  if (route->handler == nullptr) {
    throw HttpError(501, fmt::format("{} {} is not supported yet", request.method, request.path),
                    "not_supported");
  }
  return route->handler({.http = request,
                         .model = *model,
                         .options = options_,
                         .key_number = key_number,
                         .key_name = guard_.key_name(key_number)});
}

}  // namespace sluice
