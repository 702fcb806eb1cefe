// The RSA private operation: the only route to a private result.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/core/batch.h"
#include "kernels/core/blinding.h"
#include "kernels/core/nat.h"
#include "kernels/core/status.h"

namespace bireme {

// What a row gets in place of a result that failed its check.
Status WrongResultError();

// x -> x^(1/e) mod n for one key: blind, take one power per prime, recombine, unblind, and check
// with e modulo n. Immutable and thread-safe.
class Root {
 public:
  virtual ~Root() = default;

  // Which of its engine's ways the key takes, such as "tuned" or "general".
  virtual std::string_view path() const = 0;

  // With so many rows waiting, the most that a call should have. More gain no throughput, and would
  // be better left to another thread.
  virtual size_t RowsPerCall(size_t waiting) const = 0;
  // The rows that fill the engine once, even if it is not yet ready to take so many of this key.
  virtual size_t full_rows() const { return RowsPerCall(SIZE_MAX); }

  // Replaces each row by its root, and returns a status for each. A row that is not below n, or
  // whose result fails the check, becomes zero. Requires: the rows are as wide as n.
  std::vector<Status> Run(Batch& rows, Blinder& blinder) const;

  // The same, with roots[i] for row i. Rows of different keys are computed together wherever the
  // engine can.
  static std::vector<Status> RunEach(std::span<const Root* const> roots, Batch& rows,
                                     Blinder& blinder);

 protected:
  struct Row {
    const Root* root;
    Words value;  // The input, below n, until Release replaces it.
    bool released = false;
    Status failure;  // Why it is not released, once it has been computed.
  };

  explicit Root(Nat n) : n_(std::move(n)) {}

  // The check. Gives the row its result only if that is below n and `reencrypted`, which is
  // result^e mod n, equals the input. Returns whether it did.
  static bool Release(Row& row, ConstWords result, ConstWords reencrypted);
  // The same, for a key whose e is too long for that: `checked` is the verdict of another check.
  static bool ReleaseIf(Choice checked, Row& row, ConstWords result);

  // Has each row computed by its root, together with all that can share its batch.
  static void ComputeEach(std::span<Row> rows, Blinder& blinder);

 private:
  // Whether Compute takes rows of `other` too. An equivalence.
  virtual bool SharesBatchWith(const Root& other) const { return this == &other; }

  // Releases every row, through Release or a device's check of the same, or says why not.
  virtual Status Compute(std::span<Row> rows, Blinder& blinder) const = 0;

  Nat n_;
};

}  // namespace bireme
