#include "kernels/core/root.h"

#include <algorithm>

namespace bireme {

std::vector<Status> Root::Run(Batch& rows, Blinder& blinder) const {
  return RunEach(std::vector<const Root*>(rows.rows(), this), rows, blinder);
}

std::vector<Status> Root::RunEach(std::span<const Root* const> roots, Batch& rows,
                                  Blinder& blinder) {
  std::vector<Status> statuses(rows.rows());
  const auto refuse = [&](size_t i, Status failure) {
    Wipe(rows.row(i));
    statuses[i] = std::move(failure);
  };

  std::vector<size_t> waiting;
  for (size_t i = 0; i < rows.rows(); ++i) {
    const Nat& n = roots[i]->n_;
    if (rows.width() != n.words().size()) {
      refuse(i, InvalidArgumentError("the row is not as wide as the key's modulus"));
    } else if (Declassify(LessThan(rows.row(i), n))) {  // Public: the caller can tell from n.
      waiting.push_back(i);
    } else {
      refuse(i, InvalidArgumentError("the input is not below the key's modulus; check that it was "
                                     "made for this key, and that it is big-endian"));
    }
  }

  while (!waiting.empty()) {
    const Root& leader = *roots[waiting.front()];
    const auto sharing = std::ranges::stable_partition(
        waiting, [&](size_t i) { return !leader.SharesBatchWith(*roots[i]); });
    std::vector<Row> group;
    for (const size_t i : sharing) group.push_back({.root = roots[i], .value = rows.row(i)});
    const Status computed = leader.Compute(group, blinder);
    for (const Row* row = group.data(); const size_t i : sharing) {
      if (row++->released) continue;
      refuse(i, computed.ok() ? InternalError("the engine gave a wrong result, which was withheld; "
                                              "try again, and check this machine if it recurs")
                              : computed);
    }
    waiting.erase(sharing.begin(), sharing.end());
  }
  WipeStack();
  return statuses;
}

bool Root::Release(Row& row, ConstWords result, ConstWords reencrypted) {
  // A result that is wrong modulo one prime reveals the other (Boneh, DeMillo and Lipton).
  const Choice correct = Equal(reencrypted, row.value) & LessThan(result, row.root->n_);
  // Public: only a fault makes this false, and the caller is told of it.
  row.released = Declassify(correct);
  if (row.released) std::ranges::copy(result, row.value.begin());
  return row.released;
}

}  // namespace bireme
