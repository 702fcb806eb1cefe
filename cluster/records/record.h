// Where a record ends, in a file of any shape, and in which dialect it is written.
#pragma once

#include <optional>
#include <string_view>

#include "cluster/records/table.h"

namespace bireme::cluster {

struct Record {
  std::string_view text;  // With its newline.
  Dialect dialect;
};

// The first record. Nothing, if only more text could tell. `complete` says that there is no more.
//
// A writer escapes or quotes only where it must, so a table's first rows may not show its dialect.
// Unless the user has named that, a record that does not have the usual fields is read in the
// dialect in which it does. The choice depends on no other record, so the text can be cut after
// any record and gives the same ones.
std::optional<Record> FirstRecord(std::string_view text, const Layout& layout, bool complete);

// Whether a record counts as a row. An empty line does only in a table of one column, as NULL.
bool IsRow(std::string_view record, const Layout& layout);

}  // namespace bireme::cluster
