#include "sources/inference/places.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "sources/common/discovery.h"

namespace usage_adapter {
namespace {

// Many guides declare no port. These are vLLM's and NIM's, llama-server's, SGLang's, Triton's,
// TGI's two, and that of a server behind a sidecar.
constexpr auto kUsualPorts =
    std::to_array<const char*>({"8000", "8080", "30000", "8002", "3000", "80", "8001"});
constexpr size_t kMostDeclared = 8;

// Those that are named for metrics come first, and then the usual ones. The rest may speak
// anything.
std::vector<std::string> DeclaredPorts(Ports ports) {
  std::ranges::stable_sort(ports, {}, [](const auto& port) {
    return std::pair(port.second.find("metrics") == std::string::npos,
                     std::ranges::count(kUsualPorts, port.first) == 0);
  });
  std::vector<std::string> numbers;
  for (const auto& [number, name] : ports) {
    if (numbers.size() < kMostDeclared) numbers.push_back(number);
  }
  return numbers;
}

class PlaceList {
 public:
  PlaceList(const Pod& pod, const Place& configured)
      : configured_(configured), declared_(PortsOf(pod)) {}

  // `port` is a name or a number. The other two are the pod's word, and may be anything.
  void Add(std::string_view port, std::string_view path = "", std::string_view scheme = "") {
    const auto named = std::ranges::find(declared_, port, &Ports::value_type::second);
    if (!port.empty() && named != declared_.end()) port = named->first;
    if (!IsPortNumber(port)) return;
    if (!configured_.path.empty()) path = configured_.path;
    if (!configured_.scheme.empty()) scheme = configured_.scheme;
    Place place{scheme == "https" ? "https" : "http", std::string(port),
                std::string(IsPagePath(path) ? path : "/metrics")};
    if (std::ranges::count(places_, place) > 0) return;
    places_.push_back(place);
    // This is NIM's.
    if (!IsPagePath(path)) places_.push_back({place.scheme, place.port, "/v1/metrics", true});
  }

  const Ports& declared() const { return declared_; }
  std::vector<Place> Finish() && { return std::move(places_); }

 private:
  const Place& configured_;
  const Ports declared_;
  std::vector<Place> places_;
};

}  // namespace

bool IsPagePath(std::string_view path) {
  return path.starts_with('/') && std::ranges::all_of(path, [](unsigned char c) {
           return absl::ascii_isgraph(c) && c != '#';
         });
}

std::vector<Place> PlacesOf(const Pod& pod, const Place& configured) {
  const auto said = [&](std::string_view key) {
    return pod.scrape_annotations.Find(key).value_or("");
  };
  const std::string_view path = said("prometheus.io/path");
  const std::string_view scheme = said("prometheus.io/scheme");
  PlaceList list(pod, configured);
  if (!configured.port.empty()) {
    list.Add(configured.port, path, scheme);
    list.Add(configured.port);
    return std::move(list).Finish();
  }
  list.Add(said("prometheus.io/port"), path, scheme);
  list.Add(said("prometheus.kserve.io/port"), said("prometheus.kserve.io/path"));
  std::vector<std::string> ports = DeclaredPorts(list.declared());
  ports.emplace(ports.begin(), pod.labels.Find("model.aibrix.ai/port").value_or(""));
  ports.insert(ports.end(), kUsualPorts.begin(), kUsualPorts.end());
  for (const std::string& port : ports) {
    // Annotations that name no port are of any.
    if (said("prometheus.io/port").empty()) list.Add(port, path, scheme);
    list.Add(port);
  }
  return std::move(list).Finish();
}

}  // namespace usage_adapter
