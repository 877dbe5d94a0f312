#include "http/client/http_client.h"

#include <atomic>

#include <absl/strings/escaping.h>

#include "support/loopback.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(HttpClientTest, ReplyLimitJustBelowAndAbove) {
  const auto server =
      StartServer(Replying([](const HttpRequest&) { return HttpResponse{.body = "12345"}; }));
  HttpClient client;
  EXPECT_EQ(client.Send({.url = server->Url(), .max_reply_bytes = 5}).value().body, "12345");
  EXPECT_TRUE(Fails(client.Send({.url = server->Url(), .max_reply_bytes = 4}), Unavailable,
                    "larger than 4 bytes"));
}

TEST(HttpClientTest, ARedirectIsNotFollowed) {
  const auto server = StartServer(Replying([](const HttpRequest&) {
    return HttpResponse{.status = 302, .headers = {{"Location", "/elsewhere"}}};
  }));
  EXPECT_EQ(HttpClient().Send({.url = server->Url()}).value().status, 302);
}

TEST(HttpClientTest, AHungServerEndsAtTheTimeoutOrOnStop) {
  std::stop_source stop;
  const auto server = StartServer([&](const HttpRequest& request, const Responder&) {
    if (!request.path.empty()) stop.request_stop();
  });
  HttpClient client;
  EXPECT_TRUE(Fails(client.Send({.url = server->Url(), .timeout = absl::Milliseconds(50)}),
                    Unavailable, "within 50ms"));
  EXPECT_TRUE(Fails(client.Send({.url = server->Url() + "/stop"}, stop.get_token()), Unavailable,
                    "stopping"));
}

TEST(HttpClientTest, AValueCannotAddAHeaderAndIsNotRepeated) {
  EXPECT_EQ(
      HttpClient().Send({.url = "http://127.0.0.1:1", .headers = {"Token: a\r\nB: c"}}).status(),
      BadRequest("the Token header has a line break"));
}

TEST(UrlTest, OnlyLoopbackIsLoopback) {
  for (const char* host : {"127.0.0.1", "127.9.9.9", "::1", "[::1]", "localhost"}) {
    EXPECT_TRUE(IsLoopback(host)) << host;
  }
  for (const char* host : {"0.0.0.0", "::", "128.0.0.1", "127.0.0.1.example.com", ""}) {
    EXPECT_FALSE(IsLoopback(host)) << host;
  }
}

TEST(HttpClientTest, AGzipStreamThatIsCutIsAnErrorThoughItsLengthIsRight) {
  // This is twenty lines of "up 1".
  const std::string whole =
      absl::HexStringToBytes("1f8b08000000000002032b2d5030e42aa52d0100908a697164000000");
  std::atomic<size_t> cut = 0;
  const auto server = StartServer(Replying([&](const HttpRequest&) {
    return HttpResponse{.body = whole.substr(0, whole.size() - cut),
                        .headers = {{"Content-Encoding", "gzip"}}};
  }));
  EXPECT_EQ(HttpClient().Send({.url = server->Url()}).value().body.size(), 100);
  for (const size_t bytes : {1, 8, 12}) {
    cut = bytes;
    EXPECT_TRUE(Fails(HttpClient().Send({.url = server->Url()}), Unavailable, "cut"));
  }
}

}  // namespace
}  // namespace usage_adapter
