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

Result<std::optional<Json>> ReadStoredOfAnyFormat(const std::string& path) {
  const Result<SecretBytes> text = ReadStart(path, kMaxStoredBytes);
  if (text.status().code() == Code::kNotFound) return std::nullopt;
  BIREME_RETURN_IF_ERROR(text.status());
  Json content = IsPlain(*text, Json::input_format_t::json) ? Json::parse(AsText(*text)) : Json();
  if (!content.is_object() || !content["format"].is_number_unsigned()) {
    return InvalidArgumentError(path, " is damaged, or is not bireme's; choose another --out");
  }
  return std::optional<Json>(std::in_place, std::move(content));
}

Result<std::optional<Json>> ReadStored(const std::string& path) {
  BIREME_ASSIGN_OR_RETURN(std::optional<Json> content, ReadStoredOfAnyFormat(path));
  if (content && content->at("format") != kFormatVersion) {
    return FailedPreconditionError(path, " has format ", content->at("format").dump(),
                                   ", and this release reads format ", kFormatVersion,
                                   "; use the release that wrote it");
  }
  return content;
}

Status WriteStored(const std::string& path, Json content) {
  content["format"] = kFormatVersion;
  const std::string fresh = path + ".new";
  unlink(fresh.c_str());
  BIREME_RETURN_IF_ERROR(
      WriteFile(fresh, AsBytes(ToText(content) + '\n'), 0600, IfExists::kRefuse));
  if (std::rename(fresh.c_str(), path.c_str()) != 0) return SystemError("write", path);
  return {};
}

std::string Storable(const std::string& text) { return Json::parse(ToText(text)); }

}  // namespace bireme::cluster
