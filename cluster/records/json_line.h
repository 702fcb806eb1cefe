// The members of one line of JSON Lines, with their places in it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/records/table.h"

namespace bireme::cluster {

struct JsonMember {
  std::string name;
  Field value;
  // A string's own text. Of any other value, all up to the next one or to the end of the line.
  std::string_view text;
};

class JsonReader {
 public:
  // A string is a quoted field. Of an array or an object, the field has only the bracket.
  using Visitor = std::function<void(std::string_view name, const Field& value)>;

  JsonReader();
  ~JsonReader();

  // Visits the members at the top level. Returns whether the line is one object.
  bool Read(std::string_view line, const Visitor& visit);
  // The same, with all that is nested in each member.
  bool ReadWhole(std::string_view line, const std::function<void(const JsonMember&)>& visit);

  // The text that a value stands for. Nothing, if an escape is bad.
  std::optional<std::string> Unescape(const Field& value);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace bireme::cluster
