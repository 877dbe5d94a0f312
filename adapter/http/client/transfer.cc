#include "http/client/transfer.h"

#include <zlib.h>

#include <algorithm>

#include <absl/functional/function_ref.h>

#include "base/text.h"
#include "base/time.h"

namespace usage_adapter {

// libcurl would unpack a stream that is cut short, and say nothing.
class Transfer::Gunzip {
 public:
  Gunzip() { inflateInit2(&stream_, MAX_WBITS + 16); }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  absl::Status Read(std::string_view packed,
                    absl::FunctionRef<absl::Status(std::string_view)> take) {
    stream_.next_in = static_cast<const Bytef*>(static_cast<const void*>(packed.data()));
    stream_.avail_in = static_cast<uInt>(packed.size());
    std::array<char, 1 << 14> piece{};
    do {
      // One stream may follow another.
      if (ended_) inflateReset(&stream_);
      stream_.next_out = static_cast<Bytef*>(static_cast<void*>(piece.data()));
      stream_.avail_out = piece.size();
      const int outcome = inflate(&stream_, Z_NO_FLUSH);
      ended_ = outcome == Z_STREAM_END;
      if (!ended_ && outcome != Z_OK && outcome != Z_BUF_ERROR)
        return Unavailable("the reply is not valid gzip");
      RETURN_IF_ERROR(take({piece.data(), piece.size() - stream_.avail_out}));
    } while (stream_.avail_in > 0 || (stream_.avail_out == 0 && !ended_));
    return absl::OkStatus();
  }

  bool ended() const { return ended_; }

 private:
  z_stream stream_{};
  bool ended_ = false;
};

Transfer::Transfer(CURLM* multi, const HttpCall& call) : multi_(multi), call_(call) {}

Transfer::~Transfer() {
  curl_multi_remove_handle(multi_, easy_);
  curl_easy_cleanup(easy_);
  curl_slist_free_all(headers_);
  curl_slist_free_all(connect_to_);
}

absl::Status Transfer::Start() {
  RETURN_IF_ERROR(SetAddress());
  RETURN_IF_ERROR(SetRequest());
  SetTls();
  curl_multi_add_handle(multi_, easy_);
  return absl::OkStatus();
}

absl::Status Transfer::Stream() {
  if (!call_.on_data || Status() != 200) return absl::OkStatus();
  const auto now = std::chrono::steady_clock::now();
  const auto began = stream_began_.value_or(now);
  stream_began_ = began;
  is_young_stream_ = now - began < std::chrono::seconds(1);
  return call_.on_data(reply_.body);
}

absl::StatusOr<HttpReply> Transfer::Finish(CURLcode code) {
  RETURN_IF_ERROR(body_error_);
  RETURN_IF_ERROR(Outcome(code));
  if (gunzip_ && !gunzip_->ended()) return Unavailable("the gzipped reply is cut off");
  reply_.framed =
      gunzip_ || !Header("Content-Length").empty() || !Header("Transfer-Encoding").empty();
  curl_off_t retry_after = 0;
  curl_easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &retry_after);
  reply_.retry_after = absl::Seconds(retry_after);
  reply_.status = Status();
  curl_off_t modified = -1;
  curl_easy_getinfo(easy_, CURLINFO_FILETIME_T, &modified);
  if (modified >= 0) reply_.last_modified = absl::FromUnixSeconds(modified);
  const char* content_type = nullptr;
  curl_easy_getinfo(easy_, CURLINFO_CONTENT_TYPE, &content_type);
  if (content_type != nullptr) reply_.content_type = content_type;
  return std::move(reply_);
}

absl::Status Transfer::SetAddress() {
  ASSIGN_OR_RETURN(const std::string host, HostOf(call_.url));
  std::string url = call_.url;
  if (!call_.tls.server_name.empty()) {
    ASSIGN_OR_RETURN(url, WithHost(call_.url, call_.tls.server_name));
    connect_to_ = curl_slist_append(nullptr, ("::" + host + ":").c_str());
    curl_easy_setopt(easy_, CURLOPT_CONNECT_TO, connect_to_);
  }
  curl_easy_setopt(easy_, CURLOPT_URL, url.c_str());
  curl_easy_setopt(easy_, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy_, CURLOPT_PROTOCOLS_STR, "http,https");
  if (call_.proxy || IsLoopback(host)) {
    curl_easy_setopt(easy_, CURLOPT_PROXY, call_.proxy.value_or("").c_str());
  }
  return absl::OkStatus();
}

absl::Status Transfer::SetRequest() {
  for (const std::string& header : call_.headers) {
    if (header.find_first_of("\r\n") != std::string::npos) {
      return BadRequest("the {} header has a line break", header.substr(0, header.find(':')));
    }
    headers_ = curl_slist_append(headers_, header.c_str());
  }
  curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers_);
  if (call_.body) curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, call_.body->c_str());
  if (!call_.method.empty()) curl_easy_setopt(easy_, CURLOPT_CUSTOMREQUEST, call_.method.c_str());
  curl_easy_setopt(easy_, CURLOPT_FILETIME, 1L);
  curl_easy_setopt(easy_, CURLOPT_USERAGENT, "usage-adapter");
  curl_easy_setopt(easy_, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(easy_, CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(easy_, CURLOPT_HTTP_CONTENT_DECODING, 0L);
  if (const std::optional<AwsSigning>& aws = call_.aws) {
    curl_easy_setopt(easy_, CURLOPT_AWS_SIGV4,
                     fmt::format("aws:amz:{}:{}", aws->region, aws->service).c_str());
    curl_easy_setopt(easy_, CURLOPT_USERNAME, aws->key_id.c_str());
    curl_easy_setopt(easy_, CURLOPT_PASSWORD, aws->secret.c_str());
  }
  curl_easy_setopt(easy_, CURLOPT_TIMEOUT_MS,
                   std::max<long>(1, absl::ToInt64Milliseconds(call_.timeout)));
  curl_easy_setopt(easy_, CURLOPT_FORBID_REUSE, call_.keeps_connection ? 0L : 1L);
  curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, &Transfer::Receive);
  curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
  curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, error_text_.data());
  return absl::OkStatus();
}

void Transfer::SetTls() {
  const ClientTls& tls = call_.tls;
  const auto set_pem = [this](CURLoption option, std::string pem) {
    curl_blob blob{.data = pem.data(), .len = pem.size(), .flags = CURL_BLOB_COPY};
    if (!pem.empty()) curl_easy_setopt(easy_, option, &blob);
  };
  set_pem(CURLOPT_CAINFO_BLOB, tls.ca);
  set_pem(CURLOPT_SSLCERT_BLOB, tls.certificate);
  set_pem(CURLOPT_SSLKEY_BLOB, tls.key);
  if (!tls.ca.empty()) curl_easy_setopt(easy_, CURLOPT_CAPATH, nullptr);
  if (tls.skip_verification) {
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

int Transfer::Status() const {
  long status = 0;
  curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

// Leaves out curl's timings, so that a repeated failure reads the same each time.
absl::Status Transfer::Outcome(CURLcode code) const {
  switch (code) {
    case CURLE_OK:
      return absl::OkStatus();
    case CURLE_OPERATION_TIMEDOUT:
      return Unavailable("no whole reply within {}", DescribeDuration(call_.timeout));
    case CURLE_COULDNT_CONNECT:
      return Unavailable.Because(Reason::kNoConnection)("cannot connect");
    default:
      return Unavailable("{}", call_.quotes_server && error_text_[0] != 0
                                   ? error_text_.data()
                                   : curl_easy_strerror(code));
  }
}

std::string_view Transfer::Header(const char* name) const {
  curl_header* header = nullptr;
  return curl_easy_header(easy_, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                  : "";
}

absl::Status Transfer::Unpack(std::string_view bytes) {
  if (!std::exchange(has_begun_, true)) {
    const std::string coding = Lowercase(Header("Content-Encoding"));
    if (coding.ends_with("gzip")) gunzip_ = std::make_unique<Gunzip>();
    if (!gunzip_ && !coding.empty() && coding != "identity")
      return Unavailable("the reply's Content-Encoding is not gzip, as was asked");
  }
  return gunzip_ ? gunzip_->Read(bytes, [this](std::string_view piece) { return Take(piece); })
                 : Take(bytes);
}

absl::Status Transfer::Take(std::string_view bytes) {
  if (reply_.body.size() + chunked_bytes_ + bytes.size() > call_.max_reply_bytes) {
    return Unavailable("the reply is larger than {} bytes{}", call_.max_reply_bytes,
                       call_.limit_name.empty() ? "" : " (" + call_.limit_name + ")");
  }
  // Of an error, whoever streams wants only the start.
  if (!call_.on_chunk || (Status() != 200 && reply_.body.empty())) {
    AppendWithin(call_.max_reply_bytes, bytes, reply_.body);
    return absl::OkStatus();
  }
  chunked_bytes_ += bytes.size();
  return Status() == 200 ? call_.on_chunk(bytes) : absl::OkStatus();
}

size_t Transfer::Receive(const char* data, size_t /*one*/, size_t size, Transfer* self) {
  if (size == 0) return 0;
  // An exception could not pass through libcurl.
  self->body_error_ = CatchAll([&] { return self->Unpack({data, size}); });
  return self->body_error_.ok() ? size : 0;
}

}  // namespace usage_adapter
