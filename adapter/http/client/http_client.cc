#include "http/client/http_client.h"

#include <algorithm>
#include <list>

#include "http/client/transfer.h"

namespace usage_adapter {

// One batch at a time. The multi handle holds the connections, and lets a stop request wake us.
class HttpClient::Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { curl_multi_cleanup(multi_); }

  void Run(const HttpBatch& batch, const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_); });
    while (true) {
      while (const std::optional<size_t> next = batch.next()) Start(batch, *next);
      if (running_.empty()) return;
      const size_t before = running_.size();
      const absl::Status fault =
          stop.stop_requested() ? Unavailable("the adapter is stopping") : Advance(batch);
      while (!fault.ok() && !running_.empty()) End(batch, running_.begin(), fault);
      if (running_.size() == before) {
        const bool is_brisk = std::ranges::any_of(
            running_, [](const Running& one) { return one.transfer.IsYoungStream(); });
        // It also wakes for bytes, and for any call's own timeout.
        curl_multi_poll(multi_, nullptr, 0, /*timeout_ms=*/is_brisk ? 250 : 60'000, nullptr);
      }
    }
  }

 private:
  struct Running {
    Running(size_t place, HttpCall made, CURLM* multi)
        : index(place), call(std::move(made)), transfer(multi, call) {}

    size_t index;
    HttpCall call;
    Transfer transfer;
  };
  using Place = std::list<Running>::iterator;

  void Start(const HttpBatch& batch, size_t index) {
    absl::StatusOr<HttpCall> call = batch.make_call(index);
    if (!call.ok()) {
      batch.on_end(index, call.status());
      return;
    }
    const auto place = running_.emplace(running_.end(), index, *std::move(call), multi_);
    if (const absl::Status begun = place->transfer.Start(); !begun.ok()) End(batch, place, begun);
  }

  absl::Status Advance(const HttpBatch& batch) {
    int count = 0;
    if (const CURLMcode error = curl_multi_perform(multi_, &count); error != CURLM_OK) {
      return Unavailable("{}", curl_multi_strerror(error));
    }
    for (auto next = running_.begin(); next != running_.end();) {
      const auto place = next++;
      if (const absl::Status read = place->transfer.Stream(); !read.ok()) End(batch, place, read);
    }
    while (const CURLMsg* done = curl_multi_info_read(multi_, &count)) {
      const auto place = std::ranges::find_if(
          running_, [&](const Running& one) { return one.transfer.handle() == done->easy_handle; });
      End(batch, place, place->transfer.Finish(done->data.result));
    }
    return absl::OkStatus();
  }

  void End(const HttpBatch& batch, Place place, absl::StatusOr<HttpReply> reply) {
    const size_t index = place->index;
    running_.erase(place);
    batch.on_end(index, std::move(reply));
  }

  CURLM* multi_ = curl_multi_init();
  std::list<Running> running_;
};

HttpClient::HttpClient() {
  static std::once_flag initialised;
  std::call_once(initialised, curl_global_init, CURL_GLOBAL_DEFAULT);
}

HttpClient::~HttpClient() = default;

absl::StatusOr<HttpReply> HttpClient::Send(const HttpCall& call, const std::stop_token& stop) {
  absl::StatusOr<HttpReply> reply;
  std::optional<size_t> only = 0;
  SendAll({.next = [&] { return std::exchange(only, std::nullopt); },
           .make_call = [&](size_t) { return call; },
           .on_end = [&](size_t, absl::StatusOr<HttpReply> got) { reply = std::move(got); }},
          stop);
  return reply;
}

void HttpClient::SendAll(const HttpBatch& batch, const std::stop_token& stop) {
  MutexLock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<Session>());
  std::unique_ptr<Session> session = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  session->Run(batch, stop);

  lock.lock();
  idle_.push_back(std::move(session));
}

}  // namespace usage_adapter
