#include "service/server/handler.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "service/server/limits.h"
#include "service/server/log.h"

namespace bireme {
namespace {

Batcher::Worker MakeWorker() {
  return [blinder = std::make_shared<Blinder>(SystemRandom)](std::span<Operation* const> slice) {
    Perform(slice, *blinder);
    const auto fault = std::ranges::find(slice, Code::kInternal, [](const Operation* operation) {
      return operation->status.code();
    });
    if (fault != slice.end()) LogError((*fault)->status.message());
  };
}

}  // namespace

Handler::Handler(const KeyStore& keys, Weak weak, const Batcher::Options& options)
    : keys_(keys), weak_(weak), batcher_(options, MakeWorker) {}

void Handler::Start(std::string_view key, const Scheme& scheme, std::span<const Item> items,
                    Request& request) {
  const Result<bool> has_work = Plan(key, scheme, items, request);
  Status outcome = has_work.status();
  if (has_work.ok() && *has_work) {
    outcome = batcher_.Submit(request);
    if (outcome.ok()) return;
  }
  std::exchange(request.done, nullptr)(outcome);
}

Result<const PreparedKey*> Handler::Authorize(std::string_view name, const Scheme& scheme) const {
  BIREME_ASSIGN_OR_RETURN(const ServedKey* served, keys_.Find(name));
  if (!served->policy.contains(scheme.method)) {
    return PermissionDeniedError("the policy of key \"", name, "\" does not allow ",
                                 NameOf(scheme.method),
                                 "; its operator can turn that on with `bireme serve --policy`");
  }
  BIREME_RETURN_IF_ERROR(scheme.CheckFor(served->key.public_key(), weak_));
  return &served->key;
}

Result<bool> Handler::Plan(std::string_view key, const Scheme& scheme, std::span<const Item> items,
                           Request& request) const {
  const Result<const PreparedKey*> shared = Authorize(key, scheme);
  if (!key.empty()) BIREME_RETURN_IF_ERROR(shared.status());

  // An outcome takes a few bytes beside its output, and no error is longer than kMaxErrorBytes.
  constexpr size_t kOutcomeOverheadBytes = 16;
  size_t reply_bytes = 0;
  bool has_work = false;
  request.operations.reserve(items.size());
  for (const Item& item : items) {
    const Result<const PreparedKey*> found =
        item.key.empty() ? shared : Authorize(item.key, scheme);
    const PreparedKey* const prepared = found.ok() ? *found : nullptr;
    request.operations.push_back(
        {.key = prepared, .scheme = &scheme, .input = item.input, .status = found.status()});
    has_work |= found.ok();
    reply_bytes +=
        kOutcomeOverheadBytes +
        std::max(kMaxErrorBytes, prepared != nullptr ? prepared->public_key().bytes() : 0);
  }
  if (reply_bytes > kMaxMessageBytes) {
    return InvalidArgumentError("the reply to this batch could exceed ", kMaxMessageBytes,
                                " bytes; split it into batches of ", kMaxBatchItems / 2,
                                " items or fewer");
  }
  return has_work;
}

}  // namespace bireme
