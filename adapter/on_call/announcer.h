// An HPA in trouble is never silent. The monitor has the status board judge every HPA each second
// or so, whether or not anyone asks. The announcer turns changes of state into log lines and
// Events, and the gauges are read off the same rows. All of it runs on threads of its own, so no
// failure here can reach an answer.

#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "on_call/event_writer.h"
#include "router/status_board.h"

namespace usage_adapter {

// Says when an HPA enters trouble or leaves it. For one thread.
class Announcer {
 public:
  struct Outlets {
    std::function<void(LogLevel, std::string_view)> log = WriteLog;
    std::function<void(TroubleReport)> report{};
  };

  explicit Announcer(Outlets outlets) : outlets_(std::move(outlets)) {}

  // Takes the rows of each pass.
  void Review(const StatusBoard::Rows& rows, const Moment& now);

 private:
  // The namespace, the HPA, its UID and the metric's place.
  using Key = std::tuple<std::string, std::string, std::string, size_t>;

  // What has been said of one row that has ever been in trouble.
  struct Said {
    HpaState state = HpaState::kOk;
    Instant reported{};
    // By state, when it last left it.
    std::array<Instant, kHpaStateNames.size()> left{};
    uint64_t pass = 0;
  };

  void Announce(const StatusBoard::Row& row, Said& said, const Moment& now);
  void Log(LogLevel level, const std::string& line);
  void SumUpUnlogged(Instant now);

  Outlets outlets_;
  std::map<Key, Said, std::less<>> said_;
  uint64_t pass_ = 0;
  // When it first had rows with data. It knows nothing of what came before.
  Instant began_ = Instant::InfiniteFuture();
  Instant minute_began_ = Instant::InfinitePast();
  int64_t lines_this_minute_ = 0;
};

}  // namespace usage_adapter
