#pragma once

#include <string>
#include <vector>

#include "model/workloads.h"

namespace usage_adapter {

// Where a pod may have its page.
struct Place {
  std::string scheme{};
  std::string port{};
  std::string path{};
  // It is worth a try only if the place before it answered 404.
  bool is_second_path = false;

  bool operator==(const Place&) const = default;
};

// The places to try for a pod, the likeliest first. Each part of `configured` that is not empty is
// fixed, and its port may be a name. Whatever the pod says of itself, each is a port and a path at
// its own address.
std::vector<Place> PlacesOf(const Pod& pod, const Place& configured);

// Whether it can follow a host in a URL, and be nothing but a path and a query there.
bool IsPagePath(std::string_view path);

}  // namespace usage_adapter
