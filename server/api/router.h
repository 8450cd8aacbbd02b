// Takes every request through the checks, in order (site, readiness, key, route), to its handler, and
// turns whatever goes wrong into an error in the route's own dialect.
#pragma once

#include <atomic>

#include "server/api/call.h"
#include "server/http/guard.h"
#include "server/http/http_server.h"

namespace sluice {

class Router : public HttpHandler {
 public:
  Router(Guard guard, ApiOptions options) : guard_(std::move(guard)), options_(options) {}

  // Until this is called, every route answers 503. The model must outlive the requests.
  void serve(ServedModel& model) { model_ = &model; }

  HttpResponse respond(const HttpRequest& request) const override;
  HttpResponse refuse(const HttpRequest& request, const HttpError& error) const override;

 private:
  HttpResponse dispatch(const HttpRequest& request) const;

  Guard guard_;
  ApiOptions options_;
  std::atomic<ServedModel*> model_ = nullptr;
};

}  // namespace sluice
