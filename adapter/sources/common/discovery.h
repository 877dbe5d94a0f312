#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/common/source.h"

namespace usage_adapter {

// A server whose page is scraped.
struct Target {
  std::string url{};
  // Empty unless the cluster says.
  std::string node{};
  // The address is a pod's, which no proxy reaches.
  bool in_cluster = false;
  // The name that its certificate has, if that is not its address.
  std::string server_name{};
  // The namespace that runs it, if that is anyone's but the admin's.
  std::string tenant{};
  // For the caller, to know it again.
  size_t id = 0;
};

// Reads a source's `urls`, each once and with /metrics if it has no path.
std::vector<std::string> ReadPageUrls(ConfigSection& section, std::string_view example);
std::string UrlAt(std::string_view scheme, const std::string& ip, std::string_view port,
                  std::string_view path);

// A pod's TCP ports, each as its number and its name.
using Ports = std::vector<std::pair<std::string, std::string>>;
Ports PortsOf(const Pod& pod);
bool IsPortNumber(std::string_view text);

// Where a type of server has its page unless the config says otherwise.
struct UsualPlace {
  std::vector<std::string_view> port_names{};
  int64_t port = 0;
  std::string_view example_url{};
};

// How a source finds its servers: by `urls`, behind a `service`, or as the pods of a `namespace`
// that a `selector` matches.
class Discovery {
 public:
  // It records a problem if more than one way is given.
  Discovery(ConfigSection& section, UsualPlace usual);

  bool empty() const { return urls_.empty() && namespace_.empty(); }

  // Each once, as the cluster has them now.
  absl::StatusOr<std::vector<Target>> Find(const PollContext& context,
                                           absl::Duration timeout) const;

  // The error for when that is none.
  absl::Status WhyNone() const;

 private:
  void ReadPlaceInCluster(ConfigSection& section);
  std::optional<std::string> ChoosePort(const Ports& ports) const;
  Target TargetAt(const std::string& ip, const std::string& port, std::string node) const;
  absl::StatusOr<std::vector<Target>> FindBehindService(const PollContext& context,
                                                        absl::Duration timeout) const;
  absl::StatusOr<std::vector<Target>> FindPods(const PollContext& context) const;

  UsualPlace usual_;
  std::vector<std::string> urls_;
  std::string namespace_;
  // With a namespace, one of these two is set.
  std::string service_;
  Selector selector_;
  // A name or a number; empty for the usual one.
  std::string port_;
  std::string scheme_ = "http";
  std::string path_ = "/metrics";
};

}  // namespace usage_adapter
