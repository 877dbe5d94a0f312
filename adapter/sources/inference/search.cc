#include "sources/inference/search.h"

#include <algorithm>

#include "base/text.h"

namespace usage_adapter {

Search::Search(Series server, std::string ip, std::vector<Place> places, Whereabouts& known)
    : server_(std::move(server)), ip_(std::move(ip)), places_(std::move(places)), known_(known) {
  if (known_.place >= places_.size()) known_ = {};
}

Target Search::TargetOf(size_t id) const {
  const Place& place = places_[known_.place];
  return {.url = UrlAt(place.scheme, ip_, place.port, place.path),
          .in_cluster = true,
          .tenant = server_.namespace_name,
          .id = id};
}

Scraper::Verdict Search::Take(const Target& target, const Scrape& scrape, absl::Time now,
                              ServerReadings& readings) {
  const absl::Status checked = CheckPage(scrape);
  if (checked.ok()) {
    known_.found = true;
    readings.Add(server_, ReadFigures(*scrape.page), now);
    return {};
  }
  Note(checked);
  // A place that takes too long has used up this poll's time.
  const bool is_late = ReasonOf(checked) == Reason::kNotAnswering;
  if (!known_.found && Advance(scrape.http_status) && !is_late)
    return {.failed = true, .instead = TargetOf(target.id)};
  readings.Fail(server_, (is_late ? Like(checked) : Unavailable)("{}", Account()));
  return {.failed = true};
}

void Search::Note(const absl::Status& failure) {
  const Place& place = places_[known_.place];
  if (ReasonOf(failure) == Reason::kNoConnection && !known_.found) {
    if (std::ranges::count(closed_, place.port) == 0) closed_.push_back(place.port);
  } else if (!place.is_second_path || failures_.empty() ||
             ReasonOf(failure) == Reason::kNotAnswering) {
    failures_.push_back(fmt::format(
        "port {}{}: {}", place.port,
        place.path == "/metrics" ? "" : " at " + Excerpt(place.path, 60), MessageOf(failure)));
  }
}

// Any of the places may be the server's, and the others a sidecar's.
std::string Search::Account() const {
  if (failures_.empty()) {
    return fmt::format(
        "no port that was tried is open ({}). Name its port's number in the annotation "
        "prometheus.io/port, and have the server listen on the pod's address",
        Join(closed_));
  }
  return Excerpt(Join(failures_, "; "), 600) +
         (closed_.empty() ? "" : "; closed: " + Join(closed_));
}

bool Search::Advance(int http_status) {
  do {
    known_.place = (known_.place + 1) % places_.size();
    ++passed_;
  } while (places_[known_.place].is_second_path && http_status != 404);
  return passed_ < places_.size();
}

}  // namespace usage_adapter
