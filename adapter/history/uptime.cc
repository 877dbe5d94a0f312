#include "history/uptime.h"

namespace usage_adapter {
namespace {

absl::StatusOr<Millis> UptimeOf(Database& database) {
  return database.Integer("SELECT until FROM uptime ORDER BY rowid DESC LIMIT 1");
}

}  // namespace

absl::Status AddUptime(Database& database, absl::Duration elapsed, absl::Time wall) {
  ASSIGN_OR_RETURN(const Millis since, UptimeOf(database));
  ASSIGN_OR_RETURN(const Millis last_lead,
                   database.Integer("SELECT lead FROM uptime ORDER BY rowid DESC LIMIT 1"));
  const Millis until = since + absl::ToInt64Milliseconds(elapsed);
  const Millis lead = absl::ToUnixMillis(wall) - until;
  if (std::abs(lead - last_lead) > kMinuteMs)
    return database.Run("INSERT INTO uptime VALUES (?, ?, ?)", {since, until, lead});
  return database.Run("UPDATE uptime SET until = ? WHERE rowid = (SELECT max(rowid) FROM uptime)",
                      {until});
}

absl::StatusOr<Millis> SurelyOlderThan(Database& database, absl::Duration age, absl::Time wall) {
  ASSIGN_OR_RETURN(const Millis uptime, UptimeOf(database));
  const Millis then = uptime - absl::ToInt64Milliseconds(age);
  // The clock may have been ahead just then, so a smaller lead since counts instead. One that
  // lasted under an hour was a slip, and must not hold up expiry.
  ASSIGN_OR_RETURN(const Millis lead,
                   database.Integer(
                       R"(SELECT min(lead) FROM uptime WHERE until >= ?1 AND (until - since >= ?2
           OR rowid = (SELECT min(rowid) FROM uptime WHERE until >= ?1)))",
                       {then, kHourMs}));
  return std::min(then + lead, absl::ToUnixMillis(wall - age));
}

absl::Status ForgetUptime(Database& database, absl::Duration longest) {
  ASSIGN_OR_RETURN(const Millis uptime, UptimeOf(database));
  return database.Run("DELETE FROM uptime WHERE until < ?",
                      {uptime - absl::ToInt64Milliseconds(longest)});
}

}  // namespace usage_adapter
