#include "service/server/store/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace bireme {
namespace {

// In the order of Method.
constexpr std::array<std::string_view, 6> kMethodNames = {
    "sign-pkcs1", "sign-pss", "decrypt-oaep", "decrypt-pkcs1", "raw", "blind-sign"};

}  // namespace

Status Policy::Check(const Scheme& scheme, std::string_view key_name) const {
  const auto refuse = [key_name](std::string_view what, std::string_view where) {
    return PermissionDeniedError("the policy of key \"", key_name, "\" does not allow ", what,
                                 "; its operator can turn that on with ", where);
  };
  if (!methods.contains(scheme.method)) {
    if (scheme.method == Method::kRaw) {
      return PermissionDeniedError(
          "the policy of key \"", key_name,
          "\" does not allow raw; use a method that its `policy` or `--policy` lists");
    }
    return refuse(NameOf(scheme.method), "`policy` or `bireme serve --policy`");
  }
  const bool uses_hash = scheme.signs() || scheme.method == Method::kDecryptOaep;
  if (uses_hash && !hashes.empty() && !hashes.contains(scheme.hash)) {
    return refuse(NameOf(scheme.hash), "`hashes`");
  }
  return {};
}

void Policy::KeepOnly(const Methods& allowed) {
  std::erase_if(methods, [&allowed](Method method) { return !allowed.contains(method); });
}

std::string_view NameOf(Method method) { return kMethodNames[static_cast<size_t>(method)]; }

Result<Methods> ParseMethods(std::string_view list) {
  Methods methods;
  for (size_t start = 0; start <= list.size();) {
    const std::string_view name = list.substr(start, list.find(',', start) - start);
    start += name.size() + 1;
    if (name == "sign") {
      methods.insert({Method::kSignPkcs1, Method::kSignPss});
    } else if (const auto* found = std::ranges::find(kMethodNames, name);
               found != kMethodNames.end()) {
      methods.insert(static_cast<Method>(found - kMethodNames.begin()));
    } else {
      // A longer one may be a token, put where it does not belong.
      const std::string shown = name.size() <= 16 ? Concat("\"", name, "\"") : "of that name";
      return InvalidArgumentError(fmt::format("there is no method {}; choose from sign, {}", shown,
                                              fmt::join(kMethodNames, ", ")));
    }
  }
  return methods;
}

Methods MethodsThatOverreach(const Methods& methods) {
  Methods found;
  for (const Method bare : {Method::kRaw, Method::kBlindSign}) {
    if (methods.contains(bare) && methods.size() > 1) found.insert(bare);
  }
  if (methods.contains(Method::kDecryptPkcs1) &&
      (methods.contains(Method::kSignPkcs1) || methods.contains(Method::kSignPss))) {
    found.insert(Method::kDecryptPkcs1);
  }
  return found;
}

}  // namespace bireme
