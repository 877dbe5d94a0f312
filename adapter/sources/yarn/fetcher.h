#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/status.h"
#include "os/system.h"
#include "sources/common/http_options.h"
#include "sources/common/source.h"

namespace usage_adapter {

// Where a YARN source's replies come from. For its poller's thread.
class YarnFetcher {
 public:
  struct Active {
    // False if it could not be asked whether it is the active one.
    bool confirmed = true;
    // Changes at each restart and failover.
    std::optional<int64_t> since{};

    bool operator==(const Active&) const = default;
  };

  virtual ~YarnFetcher() = default;

  // Chooses the ResourceManager that Fetch() asks.
  virtual absl::StatusOr<Active> FindActive(const std::stop_token& stop) = 0;

  // Makes FindActive() try the current one last.
  virtual void PreferAnother() {}

  // `endpoint` is "jmx", or one under /ws/v1/cluster, such as "apps". NotFound if there is no such
  // reply to have.
  virtual absl::StatusOr<std::string> Fetch(const std::string& endpoint, const std::string& query,
                                            const std::stop_token& stop) = 0;
  // Hands the same reply to `on_bytes`, in pieces if it arrives so.
  using OnBytes = std::function<void(std::string_view)>;
  virtual absl::Status Stream(const std::string& endpoint, const std::string& query,
                              const OnBytes& on_bytes, const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const std::string reply, Fetch(endpoint, query, stop));
    on_bytes(reply);
    return absl::OkStatus();
  }

  virtual bool HasStandby() const { return false; }
  // The replies were saved at some earlier time.
  virtual bool IsReplay() const { return false; }
  // The URL or file, for messages.
  virtual std::string Origin(const std::string& endpoint) const = 0;
};

struct ResourceManagerOptions {
  // With no trailing slash.
  std::vector<std::string> urls{};
  TlsFiles tls{};
  HttpAuth auth{};
  absl::Duration timeout{};
  SourceLimits limits{};
};

// One cluster's ResourceManagers, of which it asks only the active one. A standby's redirect is not
// followed: Hadoop 2.7 drops the query from it, and it would take credentials to an unlisted host.
class ResourceManagers final : public YarnFetcher {
 public:
  explicit ResourceManagers(ResourceManagerOptions options) : options_(std::move(options)) {}

  absl::StatusOr<Active> FindActive(const std::stop_token& stop) override;
  absl::StatusOr<std::string> Fetch(const std::string& endpoint, const std::string& query,
                                    const std::stop_token& stop) override;
  absl::Status Stream(const std::string& endpoint, const std::string& query,
                      const OnBytes& on_bytes, const std::stop_token& stop) override;
  void PreferAnother() override { current_ = (current_ + 1) % options_.urls.size(); }
  bool HasStandby() const override { return options_.urls.size() > 1; }
  std::string Origin(const std::string& endpoint) const override;

 private:
  // An error if it is a standby or out of reach.
  absl::StatusOr<Active> AskIfActive(const std::stop_token& stop);
  absl::StatusOr<HttpReply> Send(const std::string& endpoint, std::string query,
                                 const std::stop_token& stop, const OnBytes& on_bytes = {});
  bool BehindKnox() const;

  const ResourceManagerOptions options_;
  HttpClient http_;
  size_t current_ = 0;
};

// A folder of scheduler.json, nodes.json, apps.json, jmx.json and get-node-labels.json. Any may be
// missing.
class SavedReplies final : public YarnFetcher {
 public:
  SavedReplies(std::string folder, int64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {
    if (!folder_.ends_with('/')) folder_ += '/';
  }

  absl::StatusOr<Active> FindActive(const std::stop_token& /*stop*/) override {
    if (!FileExists(folder_)) return Unavailable("there is no folder {}", folder_);
    return Active{};
  }

  absl::StatusOr<std::string> Fetch(const std::string& endpoint, const std::string& /*query*/,
                                    const std::stop_token& /*stop*/) override {
    if (!FileExists(Origin(endpoint))) return NotFound("there is no such file");
    ASSIGN_OR_RETURN(std::string text, ReadFile(Origin(endpoint)));
    if (std::ssize(text) <= max_bytes_) return text;
    return Unavailable("it is larger than {} bytes (limits.replyBytes)", max_bytes_);
  }

  bool IsReplay() const override { return true; }

  std::string Origin(const std::string& endpoint) const override {
    return folder_ + endpoint + ".json";
  }

 private:
  std::string folder_;
  const int64_t max_bytes_;
};

}  // namespace usage_adapter
