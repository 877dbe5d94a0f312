#include <array>
#include <bit>
#include <ranges>

#include "snapshots/series_table.h"

namespace usage_adapter {
namespace {

// A value's first byte is one of these, or else the value itself.
constexpr unsigned char kUnchanged = 254;
constexpr unsigned char kDoubleFollows = 255;

using DoubleBytes = std::array<char, sizeof(double)>;

void PackGap(int64_t milliseconds, std::string& bytes) {
  for (; milliseconds >= 0x80; milliseconds >>= 7) bytes += static_cast<char>(milliseconds | 0x80);
  bytes += static_cast<char>(milliseconds);
}

int64_t UnpackGap(std::string::const_iterator& next) {
  int64_t milliseconds = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*next++);
    milliseconds |= int64_t{byte & 0x7f} << shift;
    if (byte < 0x80) return milliseconds;
  }
}

void PackValue(double value, double newer, std::string& bytes) {
  if (value == newer) {
    bytes += static_cast<char>(kUnchanged);
  } else if (value >= 0 && value < kUnchanged && value == static_cast<int>(value)) {
    bytes += static_cast<char>(static_cast<int>(value));
  } else {
    bytes += static_cast<char>(kDoubleFollows);
    bytes.append(std::bit_cast<DoubleBytes>(value).data(), sizeof(double));
  }
}

double UnpackValue(std::string::const_iterator& next, double newer) {
  const auto first = static_cast<unsigned char>(*next++);
  if (first != kDoubleFollows) return first == kUnchanged ? newer : first;
  DoubleBytes raw;
  for (char& byte : raw) byte = *next++;
  return std::bit_cast<double>(raw);
}

}  // namespace

PointHistory::PointHistory(std::span<const Point> points)
    : newest_{absl::FromUnixMillis(absl::ToUnixMillis(points.back().time)), points.back().value},
      oldest_time_(absl::FromUnixMillis(absl::ToUnixMillis(points.front().time))),
      size_(static_cast<int>(points.size())) {
  const Point* newer = &points.back();
  for (const Point& point : points | std::views::reverse | std::views::drop(1)) {
    PackGap(absl::ToUnixMillis(newer->time) - absl::ToUnixMillis(point.time), older_);
    PackValue(point.value, newer->value, older_);
    newer = &point;
  }
  older_.shrink_to_fit();
}

std::vector<Point> PointHistory::After(absl::Time time) const {
  std::vector<Point> points;
  auto next = older_.cbegin();
  for (Point point = newest_; point.time > time;) {
    points.push_back(point);
    if (next == older_.cend()) break;
    point.time -= absl::Milliseconds(UnpackGap(next));
    point.value = UnpackValue(next, point.value);
  }
  return points;
}

}  // namespace usage_adapter
