// With wire.h, the only file that includes Beast and Asio, which are slow to compile.
#include "http/server/http_server.h"

#include <atomic>
#include <future>
#include <list>
#include <optional>
#include <thread>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include "base/time.h"
#include "http/server/wire.h"
#include "telemetry/log.h"
#include "tls/client_certificate.h"
#include "tls/serving_certificate.h"

namespace usage_adapter {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

// Asio's default executor is type-erased, which costs each operation an allocation.
using Executor = asio::io_context::executor_type;
using Socket = tcp::socket::rebind_executor<Executor>::other;
template <typename T>
using Awaitable = asio::awaitable<T, Executor>;

constexpr auto kAwait = asio::as_tuple(asio::use_awaitable_t<Executor>());
constexpr auto kNever = std::chrono::steady_clock::time_point::max();
// Connections past the limit, or evicted at it, are told why, but only this many at once.
constexpr int64_t kMaxBeingRefused = 64;
// Only a few requests at once may have headers beyond this size, or strangers could fill the
// memory.
constexpr size_t kUsualHeaderLimit = size_t{32} << 10;
constexpr int64_t kMostLargeRequests = 16;

// What a server shares with its connections.
struct Shared {
  HttpServerOptions options;
  // Responders hold it too, since another thread may answer after the server has gone.
  std::shared_ptr<asio::io_context> io = std::make_shared<asio::io_context>();
  std::atomic<bool> keep_alive = true;
  // Each connection that is taking large headers holds a copy.
  std::shared_ptr<const bool> large_pass = std::make_shared<bool>();
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(const Shared& server, Socket socket, bool over_limit)
      : server_(server), socket_(std::move(socket)), over_limit_(over_limit) {}

  Awaitable<void> Run() {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    AwaitHeaders();
    if (server_.options.certificate == nullptr) {
      co_await Converse(socket_);
      co_return;
    }
    const std::shared_ptr<SSL_CTX> current = server_.options.certificate->Context();
    SSL_CTX_up_ref(current.get());
    asio::ssl::context context(current.get());
    asio::ssl::stream<Socket&> stream(socket_, context);
    const auto [error] = co_await stream.async_handshake(asio::ssl::stream_base::server, kAwait);
    if (error) co_return;
    certificate_ = ClientCertificate::Of(stream.native_handle());
    co_await Converse(stream);
  }

  bool over_limit() const { return over_limit_; }

  // The least goes first when room is needed: clients that were never admitted, then whoever has
  // waited longest. Nothing while a request is being answered.
  std::optional<std::pair<bool, std::chrono::steady_clock::time_point>> ClaimToStay() const {
    if (busy_ || over_limit_) return std::nullopt;
    return std::pair(admitted_, waiting_since_);
  }

  void Evict() {
    over_limit_ = true;
    Shutdown(Socket::shutdown_receive);
    SetDeadline(absl::Seconds(1), Socket::shutdown_both);
  }

  void CloseWhenIdle() {
    draining_ = true;
    if (idle_) Shutdown(Socket::shutdown_receive);
  }

 private:
  const HttpLimits& limits() const { return server_.options.limits; }

  template <typename Stream>
  Awaitable<void> Converse(Stream& stream) {
    for (bool first = true;; first = false) {
      RequestParser parser(limits().header_bytes);
      while (!parser.Consume(buffer_) && HasRoomFor(parser)) {
        if (!PrepareToRead(parser, first)) co_return;
        const auto [error, size] = co_await stream.async_read_some(buffer_.prepare(4096), kAwait);
        if (!FinishRead(parser, error, size)) co_return;
      }

      response_ = Refusal(parser);
      const bool refused = response_.has_value();
      busy_ = true;
      if (!refused) Dispatch(parser);
      if (!response_) co_await answered_.async_wait(kAwait);
      busy_ = false;
      waiting_since_ = std::chrono::steady_clock::now();

      const bool keep_alive = !refused && MayBeFollowed(parser);
      const std::string message = TakeResponse(keep_alive);
      SetDeadline(limits().header_timeout, Socket::shutdown_both);
      const auto [error, size] = co_await asio::async_write(stream, asio::buffer(message), kAwait);
      if (error) co_return;
      if (!keep_alive) break;
      GiveBackRoom();
      AwaitHeaders();
    }
    co_await Linger();
  }

  bool HasRoomFor(const RequestParser& parser) {
    if (large_pass_ != nullptr || parser.header_bytes + buffer_.size() <= kUsualHeaderLimit)
      return true;
    if (server_.large_pass.use_count() <= kMostLargeRequests) large_pass_ = server_.large_pass;
    return large_pass_ != nullptr;
  }

  void GiveBackRoom() {
    if (std::exchange(large_pass_, nullptr) != nullptr) buffer_.shrink_to_fit();
  }

  // False if the connection is between requests, and should close.
  bool PrepareToRead(const RequestParser& parser, bool first) {
    idle_ = !first && buffer_.size() == 0 && !parser.got_some();
    if (idle_ && draining_) return false;
    if (idle_) SetDeadline(limits().idle_timeout, Socket::shutdown_receive);
    return true;
  }

  // False if the client left without starting a request.
  bool FinishRead(RequestParser& parser, const error_code& error, std::size_t size) {
    if (std::exchange(idle_, false)) AwaitHeaders();
    buffer_.commit(size);
    if (error) parser.error = http::error::partial_message;
    return !error || parser.got_some();
  }

  // A body is never read, so nothing can follow one.
  bool MayBeFollowed(const RequestParser& parser) const {
    return parser.is_done() && parser.keep_alive() && parser.request.method == "GET" &&
           server_.keep_alive;
  }

  void AwaitHeaders() { SetDeadline(limits().header_timeout, Socket::shutdown_receive); }

  // Closing with bytes unread would reset the connection, and could take the reply with it.
  Awaitable<void> Linger() {
    Shutdown(Socket::shutdown_send);
    SetDeadline(absl::Seconds(1), Socket::shutdown_both);
    buffer_.clear();
    while (!timed_out_) {
      const auto [error, size] = co_await socket_.async_read_some(buffer_.prepare(4096), kAwait);
      if (error) break;
    }
  }

  std::optional<HttpResponse> Refusal(const RequestParser& parser) const {
    const error_code& error = parser.error;
    const auto& refuse = server_.options.refusal;
    if (error == http::error::header_limit ||
        std::cmp_greater(parser.header_bytes, limits().header_bytes)) {
      return refuse(431, fmt::format("the request's URL and headers pass {} bytes "
                                     "(limits.headerBytes)",
                                     limits().header_bytes));
    }
    if (timed_out_) {
      return refuse(408, fmt::format("the request's headers took over {} (limits.headerTimeout)",
                                     DescribeDuration(limits().header_timeout)));
    }
    if (over_limit_) {
      return refuse(429, fmt::format("the adapter already has {} connections open "
                                     "(limits.connections)",
                                     limits().connections));
    }
    if (error) return refuse(400, "the request is not valid HTTP/1.1: " + error.message());
    if (parser.is_header_done()) return std::nullopt;
    return refuse(
        429,
        fmt::format(
            "{} other requests with over {} bytes of headers are being read; try again shortly",
            kMostLargeRequests, kUsualHeaderLimit));
  }

  // Sets `response_`, now or later.
  void Dispatch(RequestParser& parser) {
    HttpRequest& request = parser.request;
    request.certificate = certificate_;
    if (const absl::Status status = request.SetTarget(parser.target); !status.ok()) {
      response_ = server_.options.refusal(400, MessageOf(status));
      return;
    }
    server_.options.handler(request,
                            [io = server_.io, weak = weak_from_this()](HttpResponse reply) {
                              asio::dispatch(*io, [weak, reply = std::move(reply)]() mutable {
                                const std::shared_ptr<Connection> self = weak.lock();
                                if (self == nullptr) return;
                                self->response_ = std::move(reply);
                                self->answered_.cancel();
                              });
                            });
  }

  std::string TakeResponse(bool keep_alive) {
    const HttpResponse response = std::move(response_).value_or(HttpResponse{.status = 500});
    admitted_ = admitted_ || response.authenticated;
    return Serialize(response, keep_alive);
  }

  // Shutting the socket ends whatever is waiting on it. Shutting only its receiving side still
  // lets us say why.
  void SetDeadline(absl::Duration timeout, Socket::shutdown_type sides) {
    deadline_ = std::chrono::steady_clock::now() + absl::ToChronoNanoseconds(timeout);
    deadline_shuts_ = sides;
    // Most calls only put it off, which the timer finds out when it wakes.
    if (deadline_ < watchdog_.expiry()) StartWatchdog();
  }

  void StartWatchdog() {
    watchdog_.expires_at(deadline_);
    watchdog_.async_wait([weak = weak_from_this()](error_code cancelled) {
      const std::shared_ptr<Connection> self = weak.lock();
      if (cancelled || self == nullptr) return;
      if (std::chrono::steady_clock::now() < self->deadline_) {
        self->StartWatchdog();
        return;
      }
      self->watchdog_.expires_at(kNever);
      // The client is not to blame while its answer is being made.
      if (self->busy_) return;
      self->timed_out_ = true;
      self->Shutdown(self->deadline_shuts_);
    });
  }

  void Shutdown(Socket::shutdown_type sides) {
    error_code ignored;
    socket_.shutdown(sides, ignored);
  }

  const Shared& server_;
  Socket socket_;
  bool over_limit_;
  std::chrono::steady_clock::time_point waiting_since_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point deadline_;
  Socket::shutdown_type deadline_shuts_ = Socket::shutdown_both;
  asio::steady_timer watchdog_{*server_.io, kNever};
  asio::steady_timer answered_{*server_.io, kNever};
  boost::beast::flat_buffer buffer_;
  std::shared_ptr<ClientCertificate> certificate_;
  std::shared_ptr<const bool> large_pass_;
  std::optional<HttpResponse> response_;
  bool admitted_ = false;
  bool busy_ = false;
  bool idle_ = false;
  bool draining_ = false;
  bool timed_out_ = false;
};

class BeastServer final : public HttpServer {
 public:
  // Throws if it cannot listen.
  explicit BeastServer(HttpServerOptions options)
      : shared_{std::move(options)},
        acceptor_(*shared_.io,
                  {asio::ip::make_address(shared_.options.address), shared_.options.port}),
        endpoint_(acceptor_.local_endpoint()) {
    asio::co_spawn(*shared_.io, Accept(), asio::detached);
    thread_ = std::jthread([this] {
      shared_.io->run();
      drained_.set_value();
    });
  }

  ~BeastServer() override { shared_.io->stop(); }

  std::string Url() const override {
    const std::string host = endpoint_.address().to_string();
    return fmt::format("{}://{}:{}", shared_.options.certificate == nullptr ? "http" : "https",
                       endpoint_.address().is_v6() ? "[" + host + "]" : host, endpoint_.port());
  }

  void EndKeepAlive() override { shared_.keep_alive = false; }

  bool Drain(absl::Duration timeout) override {
    EndKeepAlive();
    asio::post(*shared_.io, [this] {
      acceptor_.close();
      for (Connection* connection : connections_) connection->CloseWhenIdle();
    });
    return drained_.get_future().wait_for(absl::ToChronoNanoseconds(timeout)) ==
           std::future_status::ready;
  }

 private:
  Awaitable<void> Accept() {
    HealthLog health("accepting connections");
    while (acceptor_.is_open()) {
      auto [error, socket] = co_await acceptor_.async_accept(kAwait);
      if (error == asio::error::operation_aborted) continue;
      health.Record(error ? Unavailable("{}", error.message()) : absl::OkStatus());
      if (error) {
        // Most likely out of descriptors, which trying again at once would not cure.
        asio::steady_timer pause(*shared_.io, std::chrono::milliseconds(100));
        co_await pause.async_wait(kAwait);
      } else if (std::ssize(connections_) < shared_.options.limits.connections + kMaxBeingRefused) {
        asio::co_spawn(*shared_.io, Serve(std::move(socket)), asio::detached);
      }
    }
  }

  Awaitable<void> Serve(Socket socket) {
    const bool has_room = within_limit_ < shared_.options.limits.connections || MakeRoom();
    const auto connection = std::make_shared<Connection>(shared_, std::move(socket), !has_room);
    const auto entry = connections_.insert(connections_.end(), connection.get());
    if (has_room) ++within_limit_;
    try {
      co_await connection->Run();
    } catch (const std::exception& error) {
      LogWarning("dropped a connection: {}", error.what());
    }
    if (!connection->over_limit()) --within_limit_;
    connections_.erase(entry);
  }

  // Otherwise anyone who can reach the port could shut out probes and HPAs by sending nothing.
  bool MakeRoom() {
    Connection* weakest = nullptr;
    for (Connection* connection : connections_) {
      const auto claim = connection->ClaimToStay();
      if (claim && (weakest == nullptr || claim < weakest->ClaimToStay())) weakest = connection;
    }
    if (weakest == nullptr) return false;
    if (const auto now = std::chrono::steady_clock::now(); now >= next_warning_) {
      next_warning_ = now + std::chrono::minutes(1);
      LogWarning("{} has {} connections open (limits.connections), so it closes idle ones", Url(),
                 within_limit_);
    }
    weakest->Evict();
    --within_limit_;
    return true;
  }

  Shared shared_;
  tcp::acceptor::rebind_executor<Executor>::other acceptor_;
  tcp::endpoint endpoint_;
  std::list<Connection*> connections_;
  int64_t within_limit_ = 0;
  std::chrono::steady_clock::time_point next_warning_;
  std::promise<void> drained_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(HttpServerOptions options) {
  const std::string place = fmt::format("{} port {}", options.address, options.port);
  try {
    return std::make_unique<BeastServer>(std::move(options));
  } catch (const boost::system::system_error& error) {
    return Unavailable("cannot listen on {}: {}", place, error.code().message());
  }
}

}  // namespace usage_adapter
