#include "sources/inference/search.h"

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
  Note(checked, scrape.http_status);
  // A place that takes too long has used up this poll's time.
  const bool is_late = ReasonOf(checked) == Reason::kNotAnswering;
  if (!known_.found && Advance(scrape.http_status) && !is_late)
    return {.failed = true, .instead = TargetOf(target.id)};
  const bool none_listens = !known_.found && telling_ == 0 && places_.size() > 2;
  readings.Fail(
      server_,
      none_listens
          ? Unavailable("no port that was tried is open. Name its port in the annotation "
                        "prometheus.io/port, and have the server listen on the pod's address")
          : failure_);
  return {.failed = true};
}

void Search::Note(const absl::Status& failure, int http_status) {
  int telling = http_status == 404 ? 1 : 2;
  if (http_status == 0) telling = ReasonOf(failure) == Reason::kNoConnection ? 0 : 1;
  if (http_status == 401 || http_status == 501) telling = 3;
  if (ReasonOf(failure) == Reason::kNotAnswering) telling = 4;
  if (telling <= telling_) return;
  telling_ = telling;
  failure_ = WithContext("port " + places_[known_.place].port, failure);
}

bool Search::Advance(int http_status) {
  do {
    known_.place = (known_.place + 1) % places_.size();
    ++passed_;
  } while (places_[known_.place].is_second_path && http_status != 404);
  return passed_ < places_.size();
}

}  // namespace usage_adapter
