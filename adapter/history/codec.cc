#include <zlib.h>

#include <cmath>

#include "history/span_store.h"

namespace usage_adapter {
namespace {

constexpr uint64_t kHasGap = 1;
constexpr uint64_t kHasLength = 2;
constexpr uint64_t kHasPeak = 4;
constexpr size_t kChecksumBytes = 4;
constexpr uint64_t kLongestRun = 4096;

int64_t Thousandths(double value) { return std::llround(value * 1000); }

std::string ChecksumOf(std::string_view bytes) {
  const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return {static_cast<char>(sum), static_cast<char>(sum >> 8), static_cast<char>(sum >> 16),
          static_cast<char>(sum >> 24)};
}

void Put(uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

void PutSigned(int64_t number, std::string& bytes) {
  Put((static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63), bytes);
}

// Reading past the end sets `overran`. Sums are unsigned, so that no bytes can overflow them.
struct VarintReader {
  uint64_t Take() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest.front());
      rest.remove_prefix(1);
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    overran = true;
    return 0;
  }

  uint64_t TakeSigned() {
    const uint64_t number = Take();
    return (number >> 1) ^ (0 - (number & 1));
  }

  std::string_view rest;
  bool overran = false;
};

double FromThousandths(uint64_t count) {
  return static_cast<double>(static_cast<int64_t>(count)) / 1000;
}

bool Repeats(const Span& span, const Span& before) {
  return span ==
         Span{before.to, before.to + before.length(), before.value, before.peak, before.over_100};
}

}  // namespace

std::string EncodeSpans(std::span<const Span> spans) {
  std::string bytes;
  Span before;
  while (!spans.empty()) {
    size_t count = 1;
    while (count < std::min<size_t>(spans.size(), kLongestRun) &&
           Repeats(spans[count], spans[count - 1])) {
      ++count;
    }
    const Span& span = spans.front();
    const bool has_gap = span.from != before.to;
    const bool has_length = span.length() != before.length();
    Put(count << 3 | (has_gap ? kHasGap : 0) | (has_length ? kHasLength : 0) |
            (span.IsRolledUp() ? kHasPeak : 0),
        bytes);
    if (has_gap) Put(static_cast<uint64_t>(span.from - before.to), bytes);
    if (has_length) Put(static_cast<uint64_t>(span.length()), bytes);
    PutSigned(Thousandths(span.value) - Thousandths(before.value), bytes);
    if (span.IsRolledUp()) {
      PutSigned(Thousandths(span.peak) - Thousandths(span.value), bytes);
      Put(static_cast<uint64_t>(span.over_100), bytes);
    }
    before = spans[count - 1];
    spans = spans.subspan(count);
  }
  return bytes + ChecksumOf(bytes);
}

absl::Status DecodeSpans(std::string_view bytes, Timeline& timeline) {
  const auto damaged = [] { return absl::DataLossError("some of its samples are damaged"); };
  if (bytes.size() < kChecksumBytes) return damaged();
  VarintReader reader{bytes.substr(0, bytes.size() - kChecksumBytes)};
  if (!bytes.ends_with(ChecksumOf(reader.rest))) return damaged();
  constexpr auto kLatest = static_cast<uint64_t>(kEndOfTime);
  uint64_t time = 0;
  uint64_t length = 0;
  uint64_t value = 0;
  while (!reader.rest.empty()) {
    const uint64_t header = reader.Take();
    const uint64_t gap = (header & kHasGap) != 0 ? reader.Take() : 0;
    if ((header & kHasLength) != 0) length = reader.Take();
    value += reader.TakeSigned();
    if (header >> 3 > kLongestRun || length == 0 || std::max({time, gap, length}) > kLatest) {
      return damaged();
    }
    Span span = Span::Sample(0, static_cast<Millis>(length), FromThousandths(value));
    if ((header & kHasPeak) != 0) {
      span.peak = FromThousandths(value + reader.TakeSigned());
      span.over_100 = static_cast<Millis>(std::min(reader.Take(), length));
    }
    if (reader.overran) return damaged();
    time += gap;
    for (uint64_t count = header >> 3; count > 0; --count, time += length) {
      span.from = static_cast<Millis>(time);
      span.to = static_cast<Millis>(time + length);
      timeline.push_back(span);
    }
  }
  return absl::OkStatus();
}

}  // namespace usage_adapter
