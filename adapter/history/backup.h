#pragma once

#include <ostream>
#include <string>

#include "base/status.h"
#include "base/time.h"
#include "os/input.h"

namespace usage_adapter {

// Writes all that the history holds at one moment, checkpoints too, as one file that needs no
// other. It is safe beside a running `serve`. A failure leaves an earlier file at `copy` as it was.
absl::Status BackUpHistory(const std::string& history, const std::string& copy);
absl::Status BackUpHistory(const std::string& history, std::ostream& out);

enum class Restored {
  kInPlace,
  // The history was damaged, and has been renamed with kDamagedSuffix.
  kBesideDamaged,
};
inline constexpr const char* kDamagedSuffix = ".damaged";

// Makes the history what the backup is, all or nothing, and likewise beside a `serve`. A history
// that holds any samples is a Conflict, unless `replace`.
absl::StatusOr<Restored> RestoreHistory(Input& backup, const std::string& history, bool replace,
                                        absl::Time now);

}  // namespace usage_adapter
