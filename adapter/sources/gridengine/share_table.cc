#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "base/time.h"
#include "sources/gridengine/decoders.h"

namespace usage_adapter {
namespace {

using Cells = std::vector<std::string>;
using NamedCells = std::map<std::string, std::string>;

const Cells& AllColumns() {
  static const Cells columns = Split(
      "curr_time usage_time node_name user_name project_name shares job_count level% total% "
      "long_target_share "
      "short_target_share actual_share usage cpu mem io ltcpu ltmem ltio",
      ' ');
  return columns;
}

bool IsColumn(const std::string& name) { return std::ranges::count(AllColumns(), name) > 0; }

// A line ends with its delimiter, unless an editor has trimmed it.
std::string DelimiterOf(std::string_view line) {
  if (line.find('\t') != std::string_view::npos) return "\t";
  const auto is_content = [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '%' || c == '"' || c == '=' ||
           c == '/';
  };
  const auto last = std::ranges::find_if(line.rbegin(), line.rend(), is_content);
  if (last != line.rbegin()) return {last.base(), line.end()};
  const size_t first = line.find_first_of(",;|");
  return first == std::string_view::npos ? " " : std::string(1, line[first]);
}

// -s can pad or quote the text columns.
std::string Bare(std::string_view cell) {
  cell = Trim(cell);
  const bool quoted = cell.size() >= 2 && cell.front() == cell.back() &&
                      (cell.front() == '"' || cell.front() == '\'');
  return std::string(quoted ? cell.substr(1, cell.size() - 2) : cell);
}

bool HasNames(const Cells& cells) {
  return cells[0].find('=') != std::string::npos &&
         IsColumn(cells[0].substr(0, cells[0].find('=')));
}

absl::StatusOr<NamedCells> NameCells(Cells cells, const Cells& columns) {
  NamedCells named;
  if (HasNames(cells)) {
    for (const std::string& cell : cells) {
      const size_t equals = cell.find('=');
      if (equals != std::string::npos &&
          !named.emplace(cell.substr(0, equals), Bare(cell.substr(equals + 1))).second) {
        return Unavailable("it holds several rows; do not give -l");
      }
    }
    return named;
  }
  if (cells.size() == columns.size() + 1 && Trim(cells.back()).empty()) cells.pop_back();
  if (cells.size() != columns.size()) {
    return Unavailable("it has {} columns, not {}. It may be cut off; with -f, give -h or -n too",
                       cells.size(), columns.size());
  }
  for (size_t i = 0; i < cells.size(); ++i) named[columns[i]] = Bare(cells[i]);
  return named;
}

absl::StatusOr<ShareNode> NodeOf(NamedCells cells) {
  if (!cells.contains("user_name")) return Unavailable("it has no user_name");
  ShareNode node{cells["node_name"], cells["user_name"], cells["project_name"], cells["shares"]};
  for (const auto& [column, field] : {std::pair("total%", &ShareNode::entitlement),
                                      std::pair("actual_share", &ShareNode::usage)}) {
    if (!cells.contains(column)) continue;
    const double fraction = ParseNumber(cells[column]).value_or(-1);
    if (fraction < 0 || fraction > 1.001) {
      return Unavailable("its {} is \"{}\", not a fraction from 0 to 1", column,
                         Excerpt(cells[column], 40));
    }
    node.*field = fraction;
  }
  if (const double count = ParseNumber(cells["curr_time"]).value_or(0); count > 0)
    node.time = absl::UnixEpoch() + absl::Seconds(EpochSeconds(count));
  return node;
}

}  // namespace

absl::StatusOr<std::vector<ShareNode>> ParseShareTable(std::string_view text) {
  std::vector<ShareNode> nodes;
  bool after_blank = false;
  Cells columns = AllColumns();
  std::string delimiter;
  size_t width = 0;
  size_t number = 0;
  for (const absl::string_view raw :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    const std::string_view line(raw.data(),
                                raw.size() - (!raw.empty() && raw.back() == '\r' ? 1 : 0));
    const std::string where = fmt::format("line {}", ++number);
    after_blank = after_blank || line.empty();
    if (Trim(line).empty()) continue;
    if (delimiter.empty()) delimiter = DelimiterOf(line);
    Cells cells = absl::StrSplit(std::string(line), delimiter);
    if (IsColumn(cells[0]) && cells.size() > 1 && IsColumn(cells[1])) {
      std::erase(cells, "");
      if (!std::ranges::all_of(cells, IsColumn)) {
        return Unavailable("{} is not a header of sge_share_mon; do not give -l or -r", where);
      }
      columns = cells;
      continue;
    }
    ASSIGN_OR_RETURN(const NamedCells named,
                     WithContext(where, NameCells(std::move(cells), columns)));
    if (width != 0 && named.size() != width) return Unavailable("{} is cut off", where);
    width = named.size();
    ASSIGN_OR_RETURN(ShareNode node, WithContext(where, NodeOf(named)));
    // A new collection starts with the first node again. With no paths, a blank line must tell.
    const bool repeats = !nodes.empty() && node.path == nodes[0].path && node.user == nodes[0].user;
    if (repeats && (after_blank || !node.path.empty())) nodes.clear();
    after_blank = false;
    nodes.push_back(std::move(node));
  }
  if (nodes.empty()) return Unavailable("it has no rows");
  return nodes;
}

}  // namespace usage_adapter
