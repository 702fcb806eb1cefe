#include "cluster/records/json_line.h"

#include <simdjson.h>

#include "cluster/records/text.h"

namespace bireme::cluster {

namespace json = simdjson::ondemand;

struct JsonReader::Parser {
  bool Start(json::document& document) {
    const size_t size = copy.size();
    copy.resize(size + simdjson::SIMDJSON_PADDING);
    return parser.iterate(copy.data(), size, copy.size()).get(document) == simdjson::SUCCESS;
  }

  // `copy` is as long as the line, and stands for it.
  bool Walk(std::string_view line, const Visitor& visit) {
    json::document document;
    json::object object;
    if (!Start(document) || document.get_object().get(object) != simdjson::SUCCESS) return false;
    for (auto member : object) {
      std::string_view name;
      std::string_view token;
      if (member.unescaped_key().get(name) != simdjson::SUCCESS ||
          member.value().raw_json_token().get(token) != simdjson::SUCCESS) {
        return false;
      }
      token = Trim(line.substr(token.data() - copy.data(), token.size()));
      const bool quoted = token.size() >= 2 && token.front() == '"';
      visit(name, {.text = quoted ? token.substr(1, token.size() - 2) : token, .quoted = quoted});
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  }

  json::parser parser;
  std::string copy;
};

JsonReader::JsonReader() : parser_(std::make_unique<Parser>()) {}
JsonReader::~JsonReader() = default;

bool JsonReader::Read(std::string_view line, const Visitor& visit) {
  std::string& copy = parser_->copy;
  copy = line;
  // PostgreSQL's COPY doubles each backslash, after which an escaped quote ends its string.
  if (Contains(line, R"(\\")") && !parser_->Walk(line, [](auto, auto) {})) {
    copy = line;
    for (size_t at = copy.find(R"(\\)"); at != kNowhere; at = copy.find(R"(\\)", at)) {
      const size_t length = copy.compare(at, 4, R"(\\\\)") == 0 ? 4 : 3;
      copy.replace(at, length, length, '_');
    }
  }
  copy.resize(line.size());
  return parser_->Walk(line, visit);
}

bool JsonReader::ReadWhole(std::string_view line,
                           const std::function<void(const JsonMember&)>& visit) {
  std::optional<JsonMember> last;
  const auto end_last = [&](std::string_view::iterator end) {
    if (!last) return;
    const std::string_view own = last->value.text;
    last->text = last->value.quoted ? own : std::string_view(own.begin(), end);
    visit(*last);
  };
  const bool sound = Read(line, [&](std::string_view name, const Field& value) {
    end_last(value.text.begin());
    last = {.name = std::string(name), .value = value};
  });
  end_last(line.end());
  return sound;
}

std::optional<std::string> JsonReader::Unescape(const Field& value) {
  if (!value.quoted || !Contains(value.text, "\\")) return std::string(value.text);
  parser_->copy.assign("\"").append(value.text).append("\"");
  json::document document;
  std::string_view text;
  if (!parser_->Start(document) || document.get_string().get(text) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  return std::string(text);
}

}  // namespace bireme::cluster
