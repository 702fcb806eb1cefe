#include "cluster/job/stored.h"

#include <unistd.h>

#include <cstdio>

namespace bireme::cluster {
namespace {

constexpr size_t kMaxStoredBytes = size_t{1} << 30;

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser takes it by its own type.
class PlainJsonCheck : public nlohmann::detail::json_sax_acceptor<Json> {
 public:
  bool start_object(size_t /*members*/) { return ++depth_ <= kMaxDepth; }
  bool start_array(size_t /*members*/) { return ++depth_ <= kMaxDepth; }
  bool end_object() { return depth_-- > 0; }
  bool end_array() { return depth_-- > 0; }
  static bool number_float(double /*number*/, const std::string& /*text*/) { return false; }

 private:
  static constexpr int kMaxDepth = 16;
  int depth_ = 0;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

std::string ToText(const Json& content) {
  return content.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace

bool IsPlain(ByteView bytes, Json::input_format_t format) {
  PlainJsonCheck check;
  return Json::sax_parse(AsText(bytes), &check, format);
}

Result<std::optional<Stored>> ReadStoredOfAnyFormat(const std::string& path,
                                                    std::string_view list_name) {
  const Result<SecretBytes> text = ReadStart(path, kMaxStoredBytes);
  if (text.status().code() == Code::kNotFound) return std::nullopt;
  BIREME_RETURN_IF_ERROR(text.status());
  Stored stored;
  bool in_list = false;
  const auto keep = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) in_list = parsed == list_name;
    if (!in_list || depth != 2 || event != Json::parse_event_t::object_end) return true;
    stored.entries.push_back(parsed.dump());
    return false;
  };
  if (IsPlain(*text, Json::input_format_t::json)) stored.content = Json::parse(AsText(*text), keep);
  if (!stored.content.is_object() || !stored.content["format"].is_number_unsigned()) {
    return InvalidArgumentError(path, " is damaged, or is not bireme's; choose another --out");
  }
  return stored;
}

Result<std::optional<Stored>> ReadStored(const std::string& path, std::string_view list_name) {
  BIREME_ASSIGN_OR_RETURN(std::optional<Stored> stored, ReadStoredOfAnyFormat(path, list_name));
  if (stored && stored->content.at("format") != kFormatVersion) {
    return FailedPreconditionError(path, " has format ", stored->content.at("format").dump(),
                                   ", and this release reads format ", kFormatVersion,
                                   "; use the release that wrote it");
  }
  return stored;
}

Status WriteStored(const std::string& path, Json content, const StoredList& list) {
  content["format"] = kFormatVersion;
  if (list.entry) content[list.name] = Json::array();
  std::string text = ToText(content) + '\n';
  if (list.entry) {
    // No string has a bare newline, so this is the member.
    const std::string opening = Concat("\n  \"", list.name, "\": [");
    const std::string rest = text.substr(text.find(opening) + opening.size());
    text.resize(text.size() - rest.size());
    for (size_t i = 0; i < list.size; ++i) {
      for (const char c : Concat(i == 0 ? "\n" : ",\n", ToText(list.entry(i)))) {
        c == '\n' ? text += "\n    " : text += c;
      }
    }
    text.append("\n  ").append(rest);
  }
  const std::string fresh = path + ".new";
  unlink(fresh.c_str());
  BIREME_RETURN_IF_ERROR(WriteFile(fresh, AsBytes(text), 0600, IfExists::kRefuse));
  if (std::rename(fresh.c_str(), path.c_str()) != 0) return SystemError("write", path);
  return {};
}

Json Storable(const Json& content) { return Json::parse(ToText(content)); }

void to_json(Json& json, const Counts& counts) {
  json = {{"ok", counts.ok},
          {"null", counts.null},
          {"rejected", counts.rejected},
          {"lost_leading_zero", counts.lost_leading_zero},
          {"gained_sign_byte", counts.gained_sign_byte},
          {"remarks", counts.remarks}};
}

void from_json(const Json& json, Counts& counts) {
  counts = {.ok = json.at("ok"),
            .null = json.at("null"),
            .rejected = json.at("rejected"),
            .lost_leading_zero = json.at("lost_leading_zero"),
            .gained_sign_byte = json.at("gained_sign_byte"),
            .remarks = json.value("remarks", Remarks{.unknown = true})};
}

}  // namespace bireme::cluster
