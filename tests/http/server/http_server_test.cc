#include <future>
#include <list>

#include "base/text.h"
#include "support/loopback.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

using testing::EndsWith;
using testing::StartsWith;

HttpHandler Echo() {
  return Replying([](const HttpRequest& request) {
    return HttpResponse{.body = Join(request.path, " / ") + "?" + Join(request.QueryValues("q"))};
  });
}

auto Refusal(int status, const std::string& text) {
  return AllOf(StartsWith(fmt::format("HTTP/1.1 {}", status)), HasSubstr(text));
}

TEST(HttpServerTest, DecodesTargetsOverOneConnection) {
  const auto server = StartServer(Echo());
  RawConnection connection(*server);
  EXPECT_THAT(connection.Get("/a%7Cb/c|d/e+f/?q=x+in+%28a%2Cb%29"),
              EndsWith("a|b / c|d / e+f?x in (a,b)"));
  EXPECT_THAT(connection.Get("/a%2Fb?q=k=v&q"), EndsWith("a/b?k=v, "));
  EXPECT_THAT(connection.Get("/%zz"), Refusal(400, "percent-encode"));
  connection.Send("GET /1 HTTP/1.1\r\n\r\nGET /2 HTTP/1.1\r\n\r\n");
  EXPECT_THAT(connection.Receive(), EndsWith("1?"));
  EXPECT_THAT(connection.Receive(), EndsWith("2?"));
}

TEST(HttpServerTest, ABodyIsNeverTakenForAnotherRequest) {
  const auto server = StartServer(Echo());
  RawConnection connection(*server);
  connection.Send("GET /1 HTTP/1.1\r\nContent-Length: 19\r\n\r\nGET /2 HTTP/1.1\r\n\r\n");
  EXPECT_THAT(connection.Receive(), EndsWith("1?"));
  EXPECT_EQ(connection.Receive(), "closed");
}

TEST(HttpServerTest, GarbageGets400) {
  const auto server = StartServer(Echo());
  RawConnection connection(*server);
  connection.Send("\x16\x03\x01 hello\r\n\r\n");
  EXPECT_THAT(connection.Receive(), Refusal(400, "not valid HTTP"));
}

TEST(HttpServerTest, HeaderLimitJustBelowAndAbove) {
  const auto server = StartServer(Echo());
  const auto send = [&](size_t bytes) {
    const std::string start = "GET / HTTP/1.1\r\nA: b\r\nPad: ";
    RawConnection connection(*server);
    connection.Send(start + std::string(bytes - start.size() - 4, 'x') + "\r\n\r\n");
    return connection.Receive();
  };
  EXPECT_THAT(send(1 << 20), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(send((1 << 20) + 1), Refusal(431, "1048576 bytes (limits.headerBytes)"));
  EXPECT_THAT(send(2'000'000), Refusal(431, "limits.headerBytes"));
}

TEST(HttpServerTest, SlowHeadersGet408AndSilenceIsClosed) {
  const auto server = StartServer(Echo(), {.header_timeout = absl::Milliseconds(500)});
  RawConnection patient(*server);
  ASSERT_THAT(patient.Get("/"), StartsWith("HTTP/1.1 200"));
  RawConnection silent(*server);
  RawConnection slow(*server);
  slow.Send("GET / HTTP/1.1\r\nHo");
  EXPECT_THAT(slow.Receive(), Refusal(408, "limits.headerTimeout"));
  EXPECT_EQ(silent.Receive(), "closed");
  // Between requests only the longer idle limit applies.
  EXPECT_THAT(patient.Get("/"), StartsWith("HTTP/1.1 200"));
}

TEST(HttpServerTest, AnIdleConnectionIsClosed) {
  const auto server = StartServer(Echo(), {.idle_timeout = absl::Milliseconds(50)});
  RawConnection connection(*server);
  EXPECT_THAT(connection.Get("/"), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(connection.Receive(), "closed");
}

TEST(HttpServerTest, AtTheConnectionLimitASilentClientMakesRoom) {
  const auto server = StartServer(
      [](const HttpRequest&, const Responder& reply) { reply({.authenticated = true}); },
      {.connections = 2});
  RawConnection admitted(*server);
  EXPECT_THAT(admitted.Get("/"), StartsWith("HTTP/1.1 200"));
  RawConnection silent(*server);
  EXPECT_THAT(RawConnection(*server).Get("/"), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(silent.Receive(), "closed");
  EXPECT_THAT(admitted.Get("/"), StartsWith("HTTP/1.1 200"));
}

TEST(HttpServerTest, WhileEveryConnectionIsBeingAnsweredAnotherGets429) {
  std::promise<Responder> handed_over;
  const auto server = StartServer(
      [&](const HttpRequest&, Responder reply) { handed_over.set_value(std::move(reply)); },
      {.connections = 1});
  RawConnection busy(*server);
  busy.Send("GET / HTTP/1.1\r\n\r\n");
  const Responder respond = handed_over.get_future().get();
  EXPECT_THAT(RawConnection(*server).Get("/"), Refusal(429, "limits.connections"));
  respond({});
  EXPECT_THAT(busy.Receive(), StartsWith("HTTP/1.1 200"));
}

TEST(HttpServerTest, ATakenPortIsAnErrorThatNamesIt) {
  const auto server = StartServer(Echo());
  const std::string port = Split(server->Url(), ':').back();
  EXPECT_TRUE(Fails(HttpServer::Start({.port = static_cast<uint16_t>(std::stoi(port))}),
                    Unavailable, "port " + port + ": Address already in use"));
}

class SlowHandlerTest : public testing::Test {
 protected:
  SlowHandlerTest() {
    waiting.Send("GET /slow HTTP/1.1\r\n\r\n");
    respond = handed_over.get_future().get();
  }

  std::promise<Responder> handed_over;
  std::unique_ptr<HttpServer> server =
      StartServer([this](const HttpRequest& request, Responder reply) {
        request.path.empty() ? reply({}) : handed_over.set_value(std::move(reply));
      });
  RawConnection waiting{*server};
  Responder respond;
};

TEST_F(SlowHandlerTest, DrainingClosesIdleConnectionsAndFinishesRequests) {
  RawConnection idle(*server);
  EXPECT_THAT(idle.Get("/"), StartsWith("HTTP/1.1 200"));
  auto drained = std::async(std::launch::async, [&] { return server->Drain(absl::Seconds(20)); });
  EXPECT_EQ(idle.Receive(), "closed");
  EXPECT_EQ(RawConnection(*server).Get("/"), "closed");
  respond({.body = "late"});
  EXPECT_THAT(waiting.Receive(), AllOf(HasSubstr("Connection: close"), EndsWith("late")));
  EXPECT_TRUE(drained.get());
}

TEST_F(SlowHandlerTest, DrainingGivesUpAndALateAnswerIsHarmless) {
  EXPECT_FALSE(server->Drain(absl::Milliseconds(20)));
  server.reset();
  std::exchange(respond, {})({});
  EXPECT_EQ(waiting.Receive(), "closed");
}

TEST(HttpServerTest, OnlyAFewLargeRequestsAreReadAtOnce) {
  const auto server = StartServer(Echo());
  const std::string large = "GET / HTTP/1.1\r\nPad: " + std::string(50'000, 'x');
  const auto ask = [&] {
    RawConnection connection(*server);
    connection.Send(large + "\r\n\r\n");
    return connection.Receive();
  };
  std::list<RawConnection> unfinished;
  EXPECT_TRUE(Eventually([&] {
    unfinished.emplace_back(*server).Send(large);
    return ask().starts_with("HTTP/1.1 429");
  }));
  EXPECT_GE(unfinished.size(), 16);
  EXPECT_THAT(RawConnection(*server).Get("/"), StartsWith("HTTP/1.1 200"));
  unfinished.clear();
  EXPECT_TRUE(Eventually([&] { return ask().starts_with("HTTP/1.1 200"); }));
}

}  // namespace
}  // namespace usage_adapter
