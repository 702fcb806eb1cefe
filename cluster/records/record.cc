#include "cluster/records/record.h"

#include <array>

#include "cluster/records/text.h"

namespace bireme::cluster {
namespace {

// A longer record is read in its file's dialect. This bounds what a wrong one can cost.
constexpr size_t kMaxComparedBytes = size_t{128} << 10;

// RFC 4180, and those of MySQL with quotes, of PostgreSQL's COPY and of Spark.
std::array<Dialect, 4> DialectsLike(const Dialect& dialect) {
  const auto with = [&dialect](bool quotes, bool backslashes, bool only_in_quotes) {
    return Dialect{.delimiter = dialect.delimiter,
                   .newline = dialect.newline,
                   .quotes = quotes,
                   .backslashes = backslashes,
                   .only_in_quotes = only_in_quotes};
  };
  return {with(true, false, false), with(true, true, false), with(false, true, false),
          with(true, true, true)};
}

// Whether any other dialect could split the text otherwise.
bool DependsOnDialect(std::string_view text, const Dialect& dialect, bool any_quote) {
  return (any_quote && text.find('"') != kNowhere) || HasEscapedSeparator(text, dialect);
}

// An empty record, if no dialect gives it the usual fields.
std::optional<Record> FirstRegularRecord(std::string_view text, const Layout& layout,
                                         bool complete) {
  const auto length_in = [&](const Dialect& dialect) -> std::optional<size_t> {
    const bool cut = text.size() > kMaxComparedBytes;
    const auto length = RegularRecordLength(text.substr(0, kMaxComparedBytes), dialect,
                                            layout.usual_fields, complete && !cut);
    return cut ? length.value_or(0) : length;
  };
  const Dialect& own = layout.dialect;
  std::optional<size_t> length = length_in(own);
  if (length == 0 && own.quotes && !own.suggests_csv()) {  // A stray quote is text.
    Dialect unquoted = own;
    unquoted.quotes = false;
    length = length_in(unquoted);
  }
  if (!length) return std::nullopt;
  const Record first = {.text = text.substr(0, *length), .dialect = own};
  if (*length > 0 && !DependsOnDialect(first.text, own, /*any_quote=*/!own.quotes)) return first;

  for (const Dialect& dialect : DialectsLike(own)) {
    const std::optional<size_t> other = length_in(dialect);
    if (!other) return std::nullopt;
    const std::string_view record = text.substr(0, *other);
    if (*other <= *length || (dialect.backslashes && !HasEscapedSeparator(record, own))) continue;
    // Of two that fit, the longer is right if the shorter would leave a scrap behind.
    if (*length == 0 || RegularRecordLength(record.substr(*length), own, layout.usual_fields,
                                            /*complete=*/false) == 0) {
      return Record{.text = record, .dialect = dialect};
    }
  }
  return first;
}

}  // namespace

std::optional<Record> FirstRecord(std::string_view text, const Layout& layout, bool complete) {
  const Dialect& dialect = layout.dialect;
  if (layout.shape == Shape::kRaw) {
    if (text.size() < layout.record_bytes) return std::nullopt;
    return Record{.text = text.substr(0, layout.record_bytes)};
  }
  // A message would be signed as the wrong text if the dialect were wrong, so that is never
  // guessed.
  if (layout.format == Format::kAuto && layout.usual_fields > 1 && !layout.messages) {
    const size_t newline = text.find(dialect.newline);
    if (newline == kNowhere && !complete) return std::nullopt;
    const std::string_view line = newline == kNowhere ? text : text.substr(0, newline + 1);
    if (!DependsOnDialect(line, dialect, /*any_quote=*/true))
      return Record{.text = line, .dialect = dialect};
    const std::optional<Record> regular = FirstRegularRecord(text, layout, complete);
    if (!regular || !regular->text.empty()) return regular;
  }
  const std::optional<size_t> length = RecordLength(text, dialect, complete);
  if (!length) return std::nullopt;
  return Record{.text = text.substr(0, *length), .dialect = dialect};
}

bool IsRow(std::string_view record, const Layout& layout) {
  if (layout.shape == Shape::kRaw) return true;
  if (layout.shape == Shape::kTable && layout.dialect.one_column()) return true;
  return !IsBlank(record, layout.dialect);
}

}  // namespace bireme::cluster
