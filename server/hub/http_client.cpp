#include "server/hub/http_client.h"

#include <array>
#include <exception>
#include <utility>

#include "engine/error.h"
#include "server/hub/text.h"

namespace sluice::hub {
namespace {

constexpr int kMaxRedirects = 10;
constexpr size_t kMaxBodyBytes = 32 << 20;  // a full page of a listing takes under 1 MiB

class Url {
 public:
  explicit Url(const std::string& text) { follow(text); }

  // `reference` may be relative to this URL.
  Url& follow(const std::string& reference) {
    if (curl_url_set(url_.get(), CURLUPART_URL, reference.c_str(), 0) != CURLUE_OK ||
        (part(CURLUPART_SCHEME) != "https" && part(CURLUPART_SCHEME) != "http")) {
      throw InputError("'{}' is not an http:// or https:// address", printable(reference));
    }
    return *this;
  }

  std::string text() const { return part(CURLUPART_URL); }

  std::string origin() const {
    return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), lower_case(part(CURLUPART_HOST)),
                       part(CURLUPART_PORT, CURLU_DEFAULT_PORT));
  }

 private:
  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* value = nullptr;
    curl_url_get(url_.get(), which, &value, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(value, curl_free);
    return value != nullptr ? value : "";
  }

  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

// What libcurl's callbacks fill in. No exception may pass through libcurl, so one waits here.
struct Receiver {
  CURL* transfer;
  const HttpClient::Sink& sink;
  Reply reply{};
  std::exception_ptr failure{};

  void take_header(std::string_view line) {
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &reply.status);
    if (const size_t colon = line.find(':'); colon != line.npos) {
      reply.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
  }

  void take_body(std::string_view bytes) {
    if (sink && reply.succeeded()) return sink(reply, bytes);
    reply.body += bytes;
    if (reply.body.size() > kMaxBodyBytes) {
      throw InputError("the hub's reply is longer than {} MiB", kMaxBodyBytes >> 20);
    }
  }

  template <auto Take>
  static size_t callback(char* data, size_t /*one*/, size_t size, void* context) {
    auto& receiver = *static_cast<Receiver*>(context);
    try {
      (receiver.*Take)({data, size});
      return size;
    } catch (...) {
      receiver.failure = std::current_exception();
      return 0;
    }
  }
};

// From `<first>; rel="first", <second>; rel="next"`.
std::string next_link(const std::string& links) {
  const size_t relation = links.find("rel=\"next\"");
  const size_t close = links.rfind('>', relation);
  const size_t open = links.rfind('<', close);
  if (relation == links.npos || close == links.npos || open == links.npos) return "";
  return links.substr(open + 1, close - open - 1);
}

}  // namespace

HttpClient::HttpClient(Connection connection, Interruption interruption)
    : connection_(std::move(connection)),
      interruption_(std::move(interruption)),
      pool_(curl_multi_init(), curl_multi_cleanup) {}

Reply HttpClient::get(std::string url, uint64_t offset, const Sink& sink) {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    Reply reply = get_once(url, offset, sink);
    if (reply.status / 100 != 3 || reply.header("location").empty()) {
      const std::string link = next_link(reply.header("link"));
      if (!link.empty()) reply.next_page = Url(url).follow(link).text();
      return reply;
    }
    url = Url(url).follow(reply.header("location")).text();
  }
  throw InputError("the hub redirected a request more than {} times", kMaxRedirects);
}

Reply HttpClient::get_once(const std::string& url, uint64_t offset, const Sink& sink) {
  std::array<char, CURL_ERROR_SIZE> detail{};
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* transfer = owner.get();
  Receiver receiver{.transfer = transfer, .sink = sink};
  configure(transfer, url);
  if (offset > 0) curl_easy_setopt(transfer, CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
  curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, &Receiver::callback<&Receiver::take_header>);
  curl_easy_setopt(transfer, CURLOPT_HEADERDATA, &receiver);
  curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, &Receiver::callback<&Receiver::take_body>);
  curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &receiver);

  const CURLcode result = perform(transfer);
  if (receiver.failure) std::rethrow_exception(receiver.failure);
  if (result == CURLE_OK) return std::move(receiver.reply);
  const std::string cause = printable(detail[0] != '\0' ? detail.data() : curl_easy_strerror(result));
  if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
    throw InputError("cannot trust {}: {} (CURL_CA_BUNDLE or SSL_CERT_FILE names the certificates to trust)",
                     Url(url).origin(), cause);
  }
  throw NetworkError(fmt::format("the connection to {} failed: {}", Url(url).origin(), cause));
}

void HttpClient::configure(CURL* transfer, const std::string& url) const {
  const auto set_if_given = [&](CURLoption option, const std::string& value) {
    if (!value.empty()) curl_easy_setopt(transfer, option, value.c_str());
  };
  if (Url(url).origin() == Url(connection_.endpoint).origin() && !connection_.token.empty()) {
    curl_easy_setopt(transfer, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(transfer, CURLOPT_XOAUTH2_BEARER, connection_.token.c_str());
  }
  set_if_given(CURLOPT_CAINFO, connection_.ca_bundle);
  set_if_given(CURLOPT_CAPATH, connection_.ca_folder);
  const long seconds = connection_.silence_limit.count();
  curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, seconds);
  curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_TIME, seconds);
  curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(transfer, CURLOPT_URL, url.c_str());
  curl_easy_setopt(transfer, CURLOPT_USERAGENT, "sluice/" SLUICE_VERSION);
  curl_easy_setopt(transfer, CURLOPT_BUFFERSIZE, 512L << 10);
  curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L);  // giving up does not wait for a silent name server
#endif
}

// Unlike curl_easy_perform, this notices an interruption at once on a silent connection.
CURLcode HttpClient::perform(CURL* transfer) {
  curl_multi_add_handle(pool_.get(), transfer);  // curl_easy_cleanup takes it out again
  for (int count = 0;;) {
    interruption_.check();
    if (const CURLMcode code = curl_multi_perform(pool_.get(), &count); code != CURLM_OK) {
      throw std::runtime_error(curl_multi_strerror(code));
    }
    if (const CURLMsg* done = curl_multi_info_read(pool_.get(), &count)) return done->data.result;
    curl_multi_poll(pool_.get(), nullptr, 0, Interruption::kInterval.count(), nullptr);
  }
}

std::string encode_path(std::string_view path) {
  std::string encoded;
  for (const unsigned char byte : path) {
    const bool plain = std::isalnum(byte) != 0 || byte == '/' || byte == '.' || byte == '-' || byte == '_';
    encoded += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace sluice::hub
