#include "service/server/config/section.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace bireme {

void Section::Expect(std::initializer_list<std::string_view> names) const {
  for (const std::string& name : Names()) {
    if (std::ranges::find(names, name) != names.end()) continue;
    Fail(name, fmt::format("there is no such setting; {} has {}",
                           name_.empty() ? "the top level" : "this table", fmt::join(names, ", ")));
  }
}

std::vector<std::string> Section::Names() const {
  std::vector<std::string> names;
  for (const auto& [name, node] : table_) names.emplace_back(name.str());
  return names;
}

std::optional<std::string> Section::Text(std::string_view name) const {
  if (!Has(name)) return std::nullopt;
  std::optional<std::string> text = table_[name].value_exact<std::string>();
  if (text && !text->empty() && text->find('\0') == std::string::npos) return text;
  Fail(name, "give a text in quotes, and not an empty one");
  return std::nullopt;
}

std::optional<std::string> Section::Path(std::string_view name) const {
  std::optional<std::string> text = Text(name);
  if (!text || *text == "-") return text;
  return std::filesystem::path(file_.path).parent_path() / *text;
}

std::optional<size_t> Section::Number(std::string_view name, size_t low, size_t high) const {
  if (!Has(name)) return std::nullopt;
  const std::optional<int64_t> number = table_[name].value_exact<int64_t>();
  if (number && std::cmp_greater_equal(*number, low) && std::cmp_less_equal(*number, high)) {
    return *number;
  }
  Fail(name, Concat("give a whole number from ", low, " to ", high, ", without quotes"));
  return std::nullopt;
}

bool Section::Flag(std::string_view name) const {
  const std::optional<bool> flag = table_[name].value_exact<bool>();
  if (Has(name) && !flag) Fail(name, "give true or false, without quotes");
  return flag.value_or(false);
}

std::optional<std::chrono::sys_seconds> Section::Time(std::string_view name) const {
  namespace chrono = std::chrono;
  if (!Has(name)) return std::nullopt;
  std::optional<toml::date_time> given = table_[name].value_exact<toml::date_time>();
  if (const auto date = table_[name].value_exact<toml::date>()) {
    given = toml::date_time(*date, toml::time(), toml::time_offset());
  }
  if (!given || !given->offset) {
    Fail(name, "give a time with its zone and without quotes, such as 2030-01-31T12:00:00Z");
    return std::nullopt;
  }
  const toml::date& date = given->date;
  const toml::time& time = given->time;
  return chrono::sys_days(chrono::year(date.year) / date.month / date.day) +
         chrono::hours(time.hour) + chrono::minutes(time.minute - given->offset->minutes) +
         chrono::seconds(time.second);
}

std::vector<Section> Section::Tables(std::string_view name) const {
  std::vector<Section> tables;
  const toml::array* const list = table_[name].as_array();
  if (list != nullptr && (list->empty() || list->is_array_of_tables())) {
    for (const toml::node& node : *list)
      tables.emplace_back(file_, *node.as_table(), FullName(name));
  } else if (Has(name)) {
    Fail(name, "give a list of tables, as in [{ ... }, { ... }]");
  }
  return tables;
}

std::optional<Section> Section::Table(std::string_view name) const {
  if (const toml::table* const table = table_[name].as_table()) {
    return Section(file_, *table, FullName(name));
  }
  if (Has(name)) Fail(name, Concat("give a table, which starts with [", FullName(name), "]"));
  return std::nullopt;
}

void Section::ForEach(std::string_view name,
                      const std::function<Status(const std::string&)>& take) const {
  const auto take_node = [&](const toml::node& node) {
    const std::optional<std::string> text = node.value_exact<std::string>();
    const Status taken =
        text ? take(*text) : InvalidArgumentError("give a list of texts in quotes");
    if (!taken.ok()) FailAt(node, name, taken.message());
  };
  if (const toml::array* const list = table_[name].as_array()) {
    std::ranges::for_each(*list, take_node);
  } else if (const toml::node* const lone = table_.get(name)) {
    take_node(*lone);
  }
}

std::string Section::Origin(std::string_view name) const {
  return Concat(file_.path, ":", (Has(name) ? *table_.get(name) : table_).source().begin.line);
}

void Section::Fail(std::string_view name, std::string_view why) const {
  FailAt(Has(name) ? *table_.get(name) : table_, name, why);
}

std::string Section::FullName(std::string_view name) const {
  return Concat(name_, name_.empty() || name.empty() ? "" : ".", name);
}

void Section::FailAt(const toml::node& node, std::string_view name, std::string_view why) const {
  if (!file_.status.ok()) return;
  file_.status = InvalidArgumentError(file_.path, ":", node.source().begin.line, ": ",
                                      FullName(name), ": ", why);
}

}  // namespace bireme
