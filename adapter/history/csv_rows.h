// CSV as people and spreadsheets save it: with a title above the header, any of three delimiters,
// and either decimal mark. Imports and `simulate` read their files with it.

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "os/input.h"

namespace usage_adapter {

// The columns that a kind of file has.
struct CsvLayout {
  // The first is the time.
  TextRow required{};
  TextRow optional{};
  // With any, it may also have columns for pods' labels and for those of a user's query.
  TextRow labels{};
};

// The header of a file.
class CsvColumns {
 public:
  static constexpr size_t kAbsent = std::string::npos;

  // Nothing if `line` is not the header, which has the required columns.
  static absl::StatusOr<std::optional<CsvColumns>> Read(std::string_view line,
                                                        const CsvLayout& layout);

  char delimiter() const { return delimiter_; }
  size_t PositionOf(std::string_view column) const;
  // The position of each label's column, by its name.
  const std::map<std::string, size_t>& labels() const { return labels_; }
  // The columns that are not read.
  const std::vector<std::string>& unknown() const { return unknown_; }
  // A row may not have a cell that no column names, nor end before the last that one does.
  absl::Status CheckWidth(const TextRow& row) const;

 private:
  char delimiter_ = ',';
  TextRow names_;
  std::map<std::string, size_t> labels_;
  std::vector<std::string> unknown_;
};

// A file's rows, from the one after its header.
class CsvRows {
 public:
  struct Visitor {
    // It is given each row that is not blank and fits the header.
    std::function<absl::Status(const TextRow& cells, size_t line)> on_row;
    // It is given what is wrong with a row, whoever found it.
    std::function<void(size_t line, const absl::Status& problem)> on_problem;
    // If there is one, it is asked after each line whether to go on.
    std::function<absl::StatusOr<bool>(size_t line)> goes_on{};
  };

  // Reads as far as the header. `input` must outlive it.
  static absl::StatusOr<CsvRows> Open(Input& input, const CsvLayout& layout);

  const CsvColumns& columns() const { return columns_; }
  // An error is one of the file, or of `goes_on`.
  absl::Status Visit(const Visitor& visitor);

 private:
  explicit CsvRows(Input& input) : input_(&input) {}

  absl::StatusOr<std::string_view> TakeLine();

  Input* input_;
  size_t line_ = 0;
  CsvColumns columns_;
  // A row that has this name in its column is the header again.
  std::string telling_column_;
};

// Reads one file's numbers. The mark in "1,240" may be for thousands or for decimals, and only the
// file's other numbers can say.
class CsvNumbers {
 public:
  struct Number {
    // As if any doubtful mark were for decimals.
    double value = 0;
    // That mark, or 0.
    char doubt = 0;
  };

  explicit CsvNumbers(char delimiter) : delimiter_(delimiter) {}

  // Nothing for a cell that is empty, or says that it has no value.
  absl::StatusOr<std::optional<Number>> Read(std::string_view cell, bool is_at_most_100);
  // For when the whole file has been read.
  absl::StatusOr<double> Settle(Number number) const;

 private:
  void NoteDecimalMark(char mark) {
    (mark == '.' ? has_decimal_point_ : has_decimal_comma_) = true;
  }

  char delimiter_;
  bool has_decimal_point_ = false;
  bool has_decimal_comma_ = false;
};

}  // namespace usage_adapter
