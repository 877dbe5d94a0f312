#pragma once

#include <string>
#include <vector>

#include "sources/inference/places.h"
#include "sources/inference/readings.h"

namespace usage_adapter {

// What is known of where one pod has its page.
struct Whereabouts {
  // Its place among PlacesOf() the pod: where the page is, or else where the search goes on.
  size_t place = 0;
  bool found = false;
};

// Tries one pod's places in turn, until one has a model server's page.
class Search {
 public:
  Search(Series server, std::string ip, std::vector<Place> places, Whereabouts& known);

  Target TargetOf(size_t id) const;

  Scraper::Verdict Take(const Target& target, const Scrape& scrape, absl::Time now,
                        ServerReadings& readings);

 private:
  void Note(const absl::Status& failure);
  std::string Account() const;

  // False once it has gone all the way round. So a search that resumes comes back to the place that
  // took too long.
  bool Advance(int http_status);

  const Series server_;
  const std::string ip_;
  const std::vector<Place> places_;
  Whereabouts& known_;
  size_t passed_ = 0;
  std::vector<std::string> failures_;
  // The ports on which nothing listens.
  std::vector<std::string> closed_;
};

}  // namespace usage_adapter
