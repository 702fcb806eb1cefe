#include "cluster/job/stored.h"

#include <unistd.h>

#include <cstdio>

namespace bireme::cluster {
namespace {

constexpr size_t kMaxStoredBytes = size_t{1} << 30;

std::string ToText(const Json& content) {
  return content.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace

Result<std::optional<Json>> ReadStoredOfAnyFormat(const std::string& path) {
  const Result<SecretBytes> text = ReadStart(path, kMaxStoredBytes);
  if (text.status().code() == Code::kNotFound) return std::nullopt;
  BIREME_RETURN_IF_ERROR(text.status());
  Json content = Json::parse(AsText(*text), nullptr, /*allow_exceptions=*/false);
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
