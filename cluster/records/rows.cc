#include "cluster/records/rows.h"

#include <algorithm>
#include <utility>

#include "cluster/records/message_text.h"
#include "cluster/records/text.h"

namespace bireme::cluster {
namespace {

constexpr size_t kShortestCiphertext = 48;  // Below that of the weakest key, as an integer.

constexpr std::string_view kTooFewFields = "too few fields";
constexpr std::string_view kNoJsonString = "not a JSON string";

std::string_view NotEncodedAs(Encoding encoding) {
  switch (encoding) {
    case Encoding::kHex:
      return "not hex, as the file's other values are";
    case Encoding::kBase64:
      return "not base64, as the file's other values are";
    case Encoding::kJwe:
      return "not a compact JWE, as the file's other values are";
    case Encoding::kUnknown:
      break;
  }
  return "not hex, base64 or a compact JWE";
}

}  // namespace

Rows::Rows(std::string_view text, const Extent& extent, const Layout& layout)
    : text_(text),
      extent_(extent),
      layout_(layout),
      may_be_jwe_(std::ranges::count(layout.values, kJweKeyMember, &Column::name) > 0),
      arena_(std::make_unique_for_overwrite<uint8_t[]>(2 * text_.size())) {
  rows_.reserve(extent.records);
  records_.reserve(extent.records);
  for (std::string_view rest = text.substr(extent.preamble_bytes); !rest.empty();) {
    const Record record =
        FirstRecord(rest, layout, /*complete=*/true).value_or(Record{.text = rest});
    rest.remove_prefix(record.text.size());
    if (!IsRow(record.text, layout)) continue;
    records_.push_back(record);
    const uint64_t number = extent.rows_before + records_.size();
    if (layout.shape == Shape::kRaw) {
      rows_.push_back({.number = number,
                       .split = true,
                       .decoded = true,
                       .value = {.bytes = AsBytes(record.text)}});
    } else {
      Read(number, record);
    }
  }
  remarks_.open_line = layout.messages && layout.shape == Shape::kTable && extent.records > 0 &&
                       !text.ends_with(layout.dialect.newline);
}

void Rows::Read(uint64_t number, Record record) {
  record.text = WithoutNewline(record.text, record.dialect);
  found_.values.assign(layout_.values.size(), std::nullopt);
  found_.key.reset();
  found_.jwe = JweAlgorithm::kNone;
  std::string fault(layout_.shape == Shape::kTable ? FindInTable(record) : FindInJson(record.text));

  const size_t first = rows_.size();
  for (size_t i = 0; i < found_.values.size() && fault.empty(); ++i) {
    const std::optional<Field>& field = found_.values[i];  // BigQuery leaves a NULL out.
    if (layout_.signs && field) fault = DoubtAbout(*field, record.text, layout_);
    if (field && fault.empty() && !IsNull(*field)) {
      Decode(rows_.emplace_back(Row{.number = number, .column = i, .field = *field}), record);
    }
  }
  // In a short row, a value may have slipped into another column. Only decrypting it can tell.
  const auto could_tell = [this](const Row& row) {
    return !layout_.signs && row.value.bytes.size() >= kShortestCiphertext;
  };
  if (fault.empty() && found_.is_short &&
      std::cmp_less(std::ranges::count_if(std::span(rows_).subspan(first), could_tell),
                    found_.values.size())) {
    fault = kTooFewFields;
  }
  if (!fault.empty()) {
    if (!layout_.messages && layout_.shape == Shape::kTable && !record.dialect.backslashes &&
        HasEscapedSeparator(record.text, record.dialect)) {
      fault += "; if its backslashes are escapes, give --format copy, mysql or spark";
    }
    rows_.resize(first);
    const bool located = layout_.shape == Shape::kTable && found_.values.size() == 1;
    const Field whole = {.text = record.text};
    rows_.push_back({.number = number,
                     .field = located ? found_.values[0].value_or(whole) : whole,
                     .rejection = std::move(fault)});
    return;
  }

  const std::span<Row> values = std::span(rows_).subspan(first);
  if (values.empty()) {
    ++nulls_;
    return;
  }
  if (values.size() > 1) std::ranges::sort(values, {}, [](auto& v) { return v.field.text.data(); });
  if (!found_.key) return;
  const std::string_view key_name = Keep(Trim(TextOf(*found_.key, record.dialect).value_or("")));
  for (Row& row : values) row.key_name = key_name;
}

std::string_view Rows::FindInTable(const Record& record) {
  std::string_view fault;
  FieldReader fields(record.text, record.dialect);
  size_t i = 0;
  for (; const std::optional<Field> field = fields.Next(); ++i) {
    for (size_t value = 0; value < found_.values.size(); ++value) {
      if (i == layout_.values[value].index) found_.values[value] = field;
    }
    if (layout_.keyed && i == layout_.key.index) found_.key = field;
    if (may_be_jwe_ && i < layout_.names.size() && layout_.names[i] == kJweHeaderMember) {
      found_.jwe = jwe_headers_.ReadEncoded(Trim(field->text));
    }
    if (field->stray_quote && record.dialect.suggests_csv()) {
      fault = "a quote is not closed";
    } else if (i >= layout_.columns && fault.empty() &&
               (layout_.messages || !Trim(field->text).empty())) {
      fault = "too many fields";  // Even an empty one may be cut from a message's end.
    }
  }
  found_.is_short = i < layout_.used_columns;
  const bool lacks_one = std::ranges::any_of(found_.values, [](auto& field) { return !field; });
  return fault.empty() && lacks_one ? kTooFewFields : fault;
}

void Rows::Member::Consider(std::string_view wanted, std::string_view name, const Field& value) {
  if (!EqualIgnoringCase(name, wanted) || (exact && name != wanted)) return;
  repeated = field && exact == (name == wanted);
  exact = name == wanted;
  field = value;
}

std::string_view Rows::FindInJson(std::string_view line) {
  members_.assign(layout_.values.size(), {});
  struct {
    Member key;
    std::vector<Field> jwe_headers;
  } other;
  const bool sound = json_.Read(line, [this, &other](std::string_view name, const Field& field) {
    for (size_t i = 0; i < members_.size(); ++i) {
      // The member may be another chosen column's, whose name differs only in its case.
      if (name == layout_.values[i].name ||
          std::ranges::count(layout_.values, name, &Column::name) == 0) {
        members_[i].Consider(layout_.values[i].name, name, field);
      }
    }
    if (layout_.keyed) other.key.Consider(layout_.key.name, name, field);
    if (may_be_jwe_ && (name == kJweHeaderMember || IsUnprotectedJweHeader(name))) {
      other.jwe_headers.push_back(field);
    }
  });
  if (!sound) return "not a JSON object";
  if (other.key.repeated || std::ranges::any_of(members_, &Member::repeated)) {
    return "the column appears twice";
  }
  for (size_t i = 0; i < members_.size(); ++i) {
    const std::optional<Field>& field = found_.values[i] = members_[i].field;
    if (field && !field->quoted && (field->text == "{" || field->text == "[")) return kNoJsonString;
  }
  found_.key = other.key.field;
  if (may_be_jwe_) found_.jwe = jwe_headers_.ReadAmong(other.jwe_headers, line);
  return {};
}

bool Rows::IsNull(const Field& field) const {
  if (layout_.shape == Shape::kJsonLines && !field.quoted) return field.text == "null";
  return layout_.messages ? IsNullMessage(field, layout_) : cluster::IsNull(field.text);
}

void Rows::Decode(Row& row, const Record& record) {
  const Column& column = layout_.values[row.column];
  row.split = true;
  row.is_short = found_.is_short;
  if (layout_.shape == Shape::kJsonLines && !row.field.quoted) {
    row.rejection = kNoJsonString;
  } else if (layout_.messages) {
    const std::optional<std::string> text = TextOf(row.field, record.dialect);
    if (text) row.value.bytes = AsBytes(Keep(*text));
    if (!text) row.rejection = kNoJsonString;
  } else if (ReadValue(row.field.text, column.spelling.encoding, &arena_[arena_size_], row.value)) {
    arena_size_ += row.value.bytes.size();
  } else {
    row.rejection = NotEncodedAs(column.spelling.encoding);
  }
  row.decoded = row.live();
  Form& form = row.value.form;
  form.spelling = form.spelling.Or(column.spelling);

  if (row.decoded && form.spelling.encoding == Encoding::kJwe) {
    row.jwe = jwe_headers_.ReadEncoded(Trim(form.before.substr(0, form.before.find('.'))));
    if (row.jwe == JweAlgorithm::kNone) row.jwe = JweAlgorithm::kOther;
  } else if (may_be_jwe_ && column.name == kJweKeyMember) {
    row.jwe = found_.jwe;
  }
}

std::optional<std::string> Rows::TextOf(const Field& field, const Dialect& dialect) {
  if (layout_.shape == Shape::kJsonLines) return json_.Unescape(field);
  return Unescape(field, dialect);
}

std::string_view Rows::Keep(std::string_view text) {
  uint8_t* const kept = arena_.get() + arena_size_;
  std::ranges::copy(AsBytes(text), kept);
  arena_size_ += text.size();
  return AsText({kept, text.size()});
}

std::string Rows::ReasonFor(const Row& row) const {
  if (layout_.values.size() == 1 || !row.split) return row.rejection;
  return Concat("column ", Printable(layout_.values[row.column].label()), ": ", row.rejection);
}

Counts Rows::Count() const {
  Counts counts = {.null = nulls_, .remarks = remarks_};
  Remarks& remarks = counts.remarks;
  ForEachRow(rows_, [&](std::span<const Row> values) {
    const auto rejected = std::ranges::find_if_not(values, &Row::live);
    for (const Row& row : values) {
      if (row.split) remarks.filled_columns |= uint64_t{1} << row.column;
      if (rejected != values.end()) continue;
      if (row.repair == Row::Repair::kLeadingZero) ++counts.lost_leading_zero;
      if (row.repair == Row::Repair::kSignByte) ++counts.gained_sign_byte;
    }
    if (rejected == values.end()) {
      ++counts.ok;
    } else if (counts.rejected++ == 0) {
      remarks.first_rejected_row = rejected->number;
      remarks.first_rejection = ReasonFor(*rejected);
    }
  });
  return counts;
}

}  // namespace bireme::cluster
