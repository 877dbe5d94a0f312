#include "api/keda/doorman.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "base/mutex.h"
#include "os/clock.h"
#include "telemetry/log.h"

namespace usage_adapter {
namespace {

using boost::asio::ip::tcp;

class PollingDoorman final : public Doorman {
 public:
  PollingDoorman(const std::string& address, uint16_t port, int64_t limit)
      : acceptor_(io_, {boost::asio::ip::make_address(address), port}),
        port_(acceptor_.local_endpoint().port()),
        limit_(limit) {
    acceptor_.non_blocking(true);
  }
  PollingDoorman(const PollingDoorman&) = delete;
  PollingDoorman& operator=(const PollingDoorman&) = delete;
  ~PollingDoorman() override { PollingDoorman::Stop(); }

  uint16_t port() const override { return port_; }

  void Start(Admit admit) override {
    thread_ = std::jthread([this, admit = std::move(admit)](const std::stop_token& stop) {
      const std::stop_callback wake(stop,
                                    [this] { shutdown(acceptor_.native_handle(), SHUT_RDWR); });
      while (!stop.stop_requested()) {
        if (AwaitNewcomer()) Accept(admit, stop);
      }
    });
  }

  void Stop() override {
    thread_ = {};
    MutexLock lock(mutex_);
    for (const Guest& guest : std::exchange(guests_, {})) close(guest.copy);
  }

  void NoteCall(std::string_view peer) override {
    const std::string_view port = peer.substr(peer.rfind(':') + 1);
    MutexLock lock(mutex_);
    for (Guest& guest : guests_) guest.has_called = guest.has_called || guest.port == port;
  }

 private:
  struct Guest {
    // A second descriptor of the connection, which shows when it ends and can end it.
    int copy = -1;
    std::string port{};
    bool has_called = false;
  };

  // Meanwhile it forgets the connections that end.
  bool AwaitNewcomer() {
    std::vector<pollfd> watched = {{acceptor_.native_handle(), POLLIN, 0}};
    MutexLock lock(mutex_);
    for (const Guest& guest : guests_) watched.push_back({guest.copy, POLLRDHUP, 0});
    lock.unlock();
    if (poll(watched.data(), watched.size(), /*timeout=*/-1) <= 0) return false;
    lock.lock();
    for (size_t i = guests_.size(); i > 0; --i) {
      if (watched[i].revents == 0) continue;
      close(watched[i].fd);
      guests_.erase(guests_.begin() + static_cast<ptrdiff_t>(i) - 1);
    }
    return watched.front().revents != 0;
  }

  void Accept(const Admit& admit, const std::stop_token& stop) {
    tcp::endpoint peer;
    auto size = static_cast<socklen_t>(peer.capacity());
    const int connection =
        accept4(acceptor_.native_handle(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0) {
      // It may be out of descriptors, and would spin.
      SleepFor(absl::Milliseconds(10), stop);
      return;
    }
    const int copy = MakeRoom() ? fcntl(connection, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0) {
      close(connection);
      return;
    }
    const int on = 1;
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    MutexLock lock(mutex_);
    guests_.push_back({copy, std::to_string(peer.port())});
    lock.unlock();
    admit(acceptor_.native_handle(), connection);
  }

  bool MakeRoom() {
    MutexLock lock(mutex_);
    const bool full = std::ssize(guests_) >= limit_;
    log_.Record(
        full ? Unavailable(
                   "{} are open (limits.connections), so it closes those that have made no call",
                   limit_)
             : absl::OkStatus());
    if (!full) return true;
    const auto silent = std::ranges::find(guests_, false, &Guest::has_called);
    if (silent == guests_.end()) return false;
    shutdown(silent->copy, SHUT_RDWR);
    close(silent->copy);
    guests_.erase(silent);
    return true;
  }

  boost::asio::io_context io_;
  tcp::acceptor acceptor_;
  const uint16_t port_;
  const int64_t limit_;
  HealthLog log_{"admitting every connection to the KEDA port"};
  Mutex mutex_;
  // Oldest first. Only the doorman's own thread adds and removes them.
  std::vector<Guest> guests_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Doorman>> Doorman::Listen(const std::string& address, uint16_t port,
                                                         int64_t limit) {
  try {
    return std::make_unique<PollingDoorman>(address, port, limit);
  } catch (const boost::system::system_error& error) {
    return Unavailable("cannot listen on {} port {} for KEDA ({}); is it in use?", address, port,
                       error.code().message());
  }
}

}  // namespace usage_adapter
