#include "service/server/access/rights.h"

#include <algorithm>

#include "service/folder/key_name.h"

namespace bireme {
namespace {

// In the order of Right.
constexpr std::array<std::string_view, 5> kNames = {"read", "sign", "decrypt", "raw", "blind-sign"};

unsigned BitOf(Right right) { return 1U << static_cast<unsigned>(right); }

}  // namespace

std::string_view NameOf(Right right) { return kNames[static_cast<size_t>(right)]; }

Result<Right> RightNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    return InvalidArgumentError(
        "there is no such right; choose from read, sign, decrypt, raw, blind-sign");
  }
  return static_cast<Right>(found - kNames.begin());
}

Right RightFor(Method method) {
  switch (method) {
    case Method::kSignPkcs1:
    case Method::kSignPss:
      return Right::kSign;
    case Method::kDecryptOaep:
    case Method::kDecryptPkcs1:
      return Right::kDecrypt;
    case Method::kBlindSign:
      return Right::kBlindSign;
    case Method::kRaw:
      break;
  }
  return Right::kRaw;
}

Rights Rights::All() {
  Rights all;
  all.by_start_[""] = ~0U;
  return all;
}

Status Rights::Grant(std::string_view pattern, Right right) {
  const size_t star = pattern.find('*');
  if (!IsName(pattern) || (star != std::string_view::npos && star != pattern.size() - 1)) {
    return InvalidArgumentError(
        "give a key's name without a version, or the start of names followed by *");
  }
  Table& table = star == std::string_view::npos ? by_name_ : by_start_;
  table[std::string(pattern.substr(0, star))] |= BitOf(right) | BitOf(Right::kRead);
  return {};
}

bool Rights::Allow(std::string_view key, Right right) const {
  const auto named = by_name_.find(key);
  if (named != by_name_.end() && (named->second & BitOf(right)) != 0) return true;
  return std::ranges::any_of(by_start_, [&](const auto& entry) {
    return key.starts_with(entry.first) && (entry.second & BitOf(right)) != 0;
  });
}

std::vector<std::string> Rights::Names() const {
  std::vector<std::string> names;
  names.reserve(by_name_.size());
  for (const auto& [name, bits] : by_name_) names.push_back(name);
  return names;
}

}  // namespace bireme
