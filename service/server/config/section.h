// Reads a TOML table strictly: an unknown name or a wrong type is an error that gives its line.
#pragma once

#include <toml++/toml.h>

#include <chrono>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/status.h"

namespace bireme {

// All the sections of a file share one Status, which keeps the first error. After an error a getter
// returns nothing. No error repeats a value: a token may have been put where it does not belong.
class Section {
 public:
  struct File {
    std::string path;
    Status status;
  };

  Section(File& file, const toml::table& table, std::string name)
      : file_(file), table_(table), name_(std::move(name)) {}

  // Refuses every other name.
  void Expect(std::initializer_list<std::string_view> names) const;
  std::vector<std::string> Names() const;
  bool Has(std::string_view name) const { return table_.contains(name); }

  std::optional<std::string> Text(std::string_view name) const;
  // A relative path starts at the file's folder.
  std::optional<std::string> Path(std::string_view name) const;
  std::optional<size_t> Number(std::string_view name, size_t low, size_t high) const;
  bool Flag(std::string_view name) const;
  // A time with its zone, or a date, which stands for its start in UTC.
  std::optional<std::chrono::sys_seconds> Time(std::string_view name) const;
  std::optional<Section> Table(std::string_view name) const;
  std::vector<Section> Tables(std::string_view name) const;
  // Passes on each text of a list, or a lone text. A failure is reported at that text's line.
  void ForEach(std::string_view name, const std::function<Status(const std::string&)>& take) const;

  // "FILE:LINE" of the setting, or of the section if it has no such setting.
  std::string Origin(std::string_view name = "") const;
  // "FILE:LINE: SECTION.NAME: WHY"
  void Fail(std::string_view name, std::string_view why) const;

 private:
  std::string FullName(std::string_view name) const;
  void FailAt(const toml::node& node, std::string_view name, std::string_view why) const;

  File& file_;
  const toml::table& table_;
  std::string name_;
};

}  // namespace bireme
