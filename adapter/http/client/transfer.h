#pragma once

#include <array>
#include <chrono>
#include <memory>

#include <curl/curl.h>

#include "http/client/http_client.h"

namespace usage_adapter {

// One call, as a curl handle that is part of `multi` for as long as this lives.
class Transfer {
 public:
  // `call` must outlive it.
  Transfer(CURLM* multi, const HttpCall& call);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  absl::Status Start();
  const CURL* handle() const { return easy_; }
  // Offers the bytes so far to the call's `on_data`.
  absl::Status Stream();
  // Whether `on_data` has been called, and last within a second of its first call.
  bool IsYoungStream() const { return is_young_stream_; }
  // Once curl is done with it.
  absl::StatusOr<HttpReply> Finish(CURLcode code);

 private:
  class Gunzip;
  absl::Status SetAddress();
  absl::Status SetRequest();
  void SetTls();
  int Status() const;
  absl::Status Outcome(CURLcode code) const;
  // Empty if the reply has none.
  std::string_view Header(const char* name) const;
  // These two take the body, as it came and then unpacked.
  absl::Status Unpack(std::string_view bytes);
  absl::Status Take(std::string_view bytes);
  static size_t Receive(const char* data, size_t one, size_t size, Transfer* self);

  CURLM* multi_;
  const HttpCall& call_;
  CURL* easy_ = curl_easy_init();
  curl_slist* headers_ = nullptr;
  curl_slist* connect_to_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  size_t chunked_bytes_ = 0;
  std::optional<std::chrono::steady_clock::time_point> stream_began_;
  bool is_young_stream_ = false;
  bool has_begun_ = false;
  // Null unless the body is gzipped.
  std::unique_ptr<Gunzip> gunzip_;
  absl::Status body_error_;
  HttpReply reply_;
};

}  // namespace usage_adapter
