#include <arpa/inet.h>

#include <memory>

#include <curl/curl.h>

#include "base/text.h"
#include "http/client/http_client.h"

namespace usage_adapter {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

// One part of `url`, after replacing its host if one is given.
absl::StatusOr<std::string> PartOf(const std::string& url, CURLUPart part, const char* host) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  CURLUcode error =
      curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME | CURLU_PATH_AS_IS);
  if (error == CURLUE_OK && host != nullptr) {
    error = curl_url_set(parsed.get(), CURLUPART_HOST, host, 0);
  }
  if (error == CURLUE_OK) error = curl_url_get(parsed.get(), part, &text, 0);
  if (error != CURLUE_OK) {
    return BadRequest("\"{}\" is not a usable address: {}", Excerpt(url), curl_url_strerror(error));
  }
  return std::string(CurlText(text, curl_free).get());
}

}  // namespace

std::string UrlEscape(std::string_view text) {
  if (text.empty()) return "";
  return CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free)
      .get();
}

std::string UrlUnescape(std::string_view text) {
  if (text.empty()) return "";
  int size = 0;
  const CurlText plain(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  return {plain.get(), static_cast<size_t>(size)};
}

absl::StatusOr<std::string> HostOf(const std::string& url) {
  return PartOf(url, CURLUPART_HOST, nullptr);
}

absl::StatusOr<std::string> WithHost(const std::string& url, const std::string& host) {
  return PartOf(url, CURLUPART_URL, host.c_str());
}

bool IsLoopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  return host == "localhost" || host == "::1" || host == "[::1]";
}

std::string FormOf(const std::map<std::string, std::string>& fields) {
  std::string form;
  for (const auto& [name, value] : fields)
    form += fmt::format("{}{}={}", form.empty() ? "" : "&", UrlEscape(name), UrlEscape(value));
  return form;
}

bool IsOrdinaryIp(const std::string& text) {
  constexpr uint32_t kLinkLocal = 0xa9fe;
  if (in_addr address{}; inet_pton(AF_INET, text.c_str(), &address) == 1)
    return address.s_addr != 0 && ntohl(address.s_addr) >> 16 != kLinkLocal;
  in6_addr address{};
  return inet_pton(AF_INET6, text.c_str(), &address) == 1 && !IN6_IS_ADDR_LINKLOCAL(&address) &&
         !IN6_IS_ADDR_V4MAPPED(&address) && !IN6_IS_ADDR_UNSPECIFIED(&address);
}

}  // namespace usage_adapter
