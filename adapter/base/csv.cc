#include "base/csv.h"

#include <csv.h>

namespace usage_adapter {
namespace {

// Looks past apostrophes, so that a name which itself starts with one comes back whole.
bool NeedsApostrophe(std::string_view cell) {
  const size_t first = cell.find_first_not_of("' ");
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(cell[first]) != std::string_view::npos;
}

}  // namespace

std::string CsvLine(const TextRow& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    const std::string text = NeedsApostrophe(cell) ? "'" + cell : cell;
    // Some locales split at semicolons.
    if (text.find_first_of("\",;\t\r\n") == std::string::npos && !text.starts_with(' ') &&
        !text.ends_with(' ')) {
      line += text;
    } else {
      std::string quoted(2 * text.size() + 2, '\0');
      line.append(quoted, 0, csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
    }
    line += ',';
  }
  line.back() = '\n';
  return line;
}

struct CsvReader::State {
  static void EndCell(void* bytes, size_t size, void* self) {
    std::string_view cell(size == 0 ? "" : static_cast<const char*>(bytes), size);
    if (cell.starts_with('\'') && NeedsApostrophe(cell)) cell.remove_prefix(1);
    State& state = *static_cast<State*>(self);
    // The last row's strings are used again, which spares each cell an allocation.
    if (state.cells == state.row.size()) state.row.emplace_back();
    state.row[state.cells++].assign(cell);
  }

  static void EndRow(int /*terminator*/, void* self) {
    State& state = *static_cast<State*>(self);
    state.row.resize(std::exchange(state.cells, 0));
    if (state.status.ok()) state.status = state.on_row(state.row);
  }

  OnRow on_row;
  csv_parser parser{};
  TextRow row{};
  size_t cells = 0;
  absl::Status status{};
};

CsvReader::CsvReader(char delimiter, OnRow on_row)
    : state_(std::make_unique<State>(State{std::move(on_row)})) {
  csv_init(&state_->parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&state_->parser, static_cast<unsigned char>(delimiter));
}

CsvReader::~CsvReader() { csv_free(&state_->parser); }

absl::Status CsvReader::Feed(std::string_view line) {
  if (csv_parse(&state_->parser, line.data(), line.size(), State::EndCell, State::EndRow,
                state_.get()) != line.size()) {
    state_->status.Update(BadRequest("a quotation mark is out of place"));
  }
  return state_->status;
}

absl::Status CsvReader::Finish() {
  if (csv_fini(&state_->parser, State::EndCell, State::EndRow, state_.get()) != 0) {
    state_->status.Update(BadRequest("a quotation is never closed"));
  }
  return state_->status;
}

}  // namespace usage_adapter
