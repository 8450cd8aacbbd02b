// The hub's API for one repository: what it holds, and the bytes of a file. Faults that may pass are retried;
// the rest become an InputError that says what to do.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "server/hub/http_client.h"
#include "server/hub/partial_file.h"
#include "server/hub/repository.h"

namespace sluice::hub {

class HubClient {
 public:
  HubClient(const Connection& connection, std::string repository, const Interruption& interruption);

  // Every file of the main branch's newest commit. The files' paths and ETags are not yet checked.
  Snapshot list();

  // Fills `partial` with the whole file, and checks its hash.
  void download(const std::string& commit, const File& file, PartialFile& partial);

  // Throws the hub's reason, if it will not give us this file.
  void check_access(const std::string& commit, const File& file);

 private:
  Reply get(const std::string& url);
  void fetch_rest(const std::string& url, const File& file, PartialFile& partial);
  void retry(const std::function<void()>& attempt, const std::function<bool()>& advanced = nullptr);
  void check_status(const Reply& reply, const std::string& subject);
  std::string file_url(const std::string& commit, const File& file) const;

  HttpClient http_;
  std::string endpoint_;
  std::string repository_;
  bool has_token_;
  Interruption interruption_;
  bool has_answered_ = false;
  std::chrono::seconds requested_wait_{};  // by the last refusal
};

}  // namespace sluice::hub
