// The rows of one chunk, and the values that they ask to have computed.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cluster/records/counts.h"
#include "cluster/records/cutter.h"
#include "cluster/records/jwe_header.h"
#include "cluster/records/value.h"

namespace bireme::cluster {

// A row's value that is not NULL. With several chosen columns, a row has one of these for each.
struct Row {
  enum class Repair : uint8_t { kNone, kLeadingZero, kSignByte };

  bool live() const { return rejection.empty(); }

  uint64_t number = 0;
  size_t column = 0;      // Among the layout's values.
  Field field;            // The whole record, if it has no such field.
  bool split = false;     // The record is sound, so the field is the value's and may be replaced.
  bool is_short = false;  // The record lacks fields, so that is certain only if the value opens.
  bool decoded = false;
  JweAlgorithm jwe = JweAlgorithm::kNone;
  Value value;
  std::string_view key_name;

  // For whoever computes.
  SecretBytes result;
  std::string rejection;
  Repair repair = Repair::kNone;
};

class Rows {
 public:
  // The text and the layout must outlive the rows.
  Rows(std::string_view text, const Extent& extent, const Layout& layout);

  // In the order of the text.
  std::span<Row> all() { return rows_; }
  std::span<const Row> all() const { return rows_; }

  // One for each row, NULL or not.
  std::span<const Record> records() const { return records_; }
  std::string_view text() const { return text_; }
  const Extent& extent() const { return extent_; }
  const Layout& layout() const { return layout_; }

  // The text that a field stands for. Nothing, if it has a bad escape.
  std::optional<std::string> TextOf(const Field& field, const Dialect& dialect);
  // Why a value was rejected, with its column if there are several.
  std::string ReasonFor(const Row& row) const;

  void Remark(const Sighting& sighting) { remarks_.Add(sighting); }
  // As the rows now stand. One is rejected if any of its values is.
  Counts Count() const;

 private:
  // What a record has in the columns that matter.
  struct Found {
    std::vector<std::optional<Field>> values;
    std::optional<Field> key;
    JweAlgorithm jwe = JweAlgorithm::kNone;
    bool is_short = false;
  };

  // The member of a JSON object that has a column's name, in another letter case if need be.
  struct Member {
    void Consider(std::string_view wanted, std::string_view name, const Field& value);

    std::optional<Field> field;
    bool exact = false;
    bool repeated = false;
  };

  void Read(uint64_t number, Record record);
  // These fill in found_, and return the reason why the record cannot be split.
  std::string_view FindInTable(const Record& record);
  std::string_view FindInJson(std::string_view line);
  bool IsNull(const Field& field) const;
  void Decode(Row& row, const Record& record);
  std::string_view Keep(std::string_view text);

  std::string_view text_;
  Extent extent_;
  const Layout& layout_;
  bool may_be_jwe_;
  JsonReader json_;
  JweHeaderReader jwe_headers_;
  Found found_;
  std::vector<Member> members_;
  std::unique_ptr<uint8_t[]> arena_;  // Nothing that is read is longer than its text.
  size_t arena_size_ = 0;
  std::vector<Record> records_;
  std::vector<Row> rows_;
  uint64_t nulls_ = 0;
  Remarks remarks_;
};

// Calls visit(values) with those of each row in turn.
void ForEachRow(std::span<const Row> rows, const auto& visit) {
  while (!rows.empty()) {
    size_t count = 1;
    while (count < rows.size() && rows[count].number == rows.front().number) ++count;
    visit(rows.first(count));
    rows = rows.subspan(count);
  }
}

}  // namespace bireme::cluster
