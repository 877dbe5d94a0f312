#include "sources/inference/places.h"

#include "http/client/http_client.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

std::vector<std::string> FirstPlaces(const Pod& pod, size_t count, const Place& configured = {}) {
  std::vector<std::string> places;
  for (const Place& place : PlacesOf(pod, configured)) {
    if (!place.is_second_path && places.size() < count)
      places.push_back(fmt::format("{}:{}{}", place.scheme, place.port, place.path));
  }
  return places;
}

TEST(PlacesTest, AnnotationsComeFirstThenDeclaredPortsThenTheUsualOnes) {
  const Pod pod{.ports = {{"5555", "zmq"}, {"8001", "grpc"}, {"9100", "http-metrics"}},
                .scrape_annotations = {{"prometheus.io/path", "/stats"},
                                       {"prometheus.io/port", "15020"},
                                       {"prometheus.io/scheme", "https"},
                                       {"prometheus.kserve.io/port", "8082"}}};
  EXPECT_THAT(FirstPlaces(pod, 6),
              ElementsAre("https:15020/stats", "http:8082/metrics", "http:9100/metrics",
                          "http:8001/metrics", "http:5555/metrics", "http:8000/metrics"));
  EXPECT_EQ(PlacesOf({}, {}).at(1), (Place{"http", "8000", "/v1/metrics", true}));
}

TEST(PlacesTest, WhatTheConfigFixesIsNotSearchedFor) {
  const Pod pod{.ports = {{"8000", "http"}, {"9100", "stats"}},
                .scrape_annotations = {{"prometheus.io/path", "/other"}}};
  EXPECT_THAT(FirstPlaces(pod, 9, {.port = "stats", .path = "/m"}), ElementsAre("http:9100/m"));
  EXPECT_THAT(PlacesOf(pod, {.port = "absent"}), IsEmpty());
}

TEST(PlacesTest, NothingThatAPodSaysLeadsAwayFromItsAddress) {
  for (const char* text : {"@elsewhere/", "1@elsewhere", ".elsewhere/", "/a b", "/a\r", "file"}) {
    const Pod pod{.scrape_annotations = {{"prometheus.io/path", text},
                                         {"prometheus.io/scheme", text},
                                         {"prometheus.kserve.io/port", text}}};
    EXPECT_EQ(PlacesOf(pod, {}), PlacesOf({}, {})) << text;
  }
  for (const char* ip :
       {"", "169.254.0.9", "fe80::1", "::ffff:169.254.0.9", "0.0.0.0", "example.org"})
    EXPECT_FALSE(IsOrdinaryIp(ip)) << ip;
  for (const char* ip : {"10.0.0.9", "fd00::9"}) EXPECT_TRUE(IsOrdinaryIp(ip)) << ip;
}

}  // namespace
}  // namespace usage_adapter
