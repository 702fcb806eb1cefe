// The interface to every back end.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "kernels/core/factors.h"
#include "kernels/core/power.h"
#include "kernels/core/root.h"

namespace bireme {

// Raises blinded rows to each factor's exponent modulo its prime, in the factors' order. It need
// not be trusted for correctness, but what it takes and gives reveals the key.
using PrimePowers = std::function<Result<std::vector<Batch>>(const Batch& blinded)>;

// The most rows that a split root gives it at once.
inline constexpr size_t kSplitRows = size_t{1} << 16;

// A GPU engine merges the rows of all its callers, so one call need have no more than this.
inline constexpr size_t kGpuCallRows = 4096;

// Raises many numbers to fixed powers. Knows no key file and no padding. Thread-safe.
// Time and memory addresses depend on row counts and announced widths alone.
// A Power or a Root wipes its memory, and must not outlive its engine.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual std::string_view name() const = 0;
  // The GPUs in use, in a few words; empty if there are none.
  virtual std::string gpus() const { return ""; }
  // The shapes that they have chosen for their throughput kernels, card by card.
  virtual std::vector<std::string> gpu_shapes() const { return {}; }
  // For each GPU that is out of service, its number and what went wrong.
  virtual std::vector<std::string> gpu_failures() const { return {}; }
  // False once it has lost all that it can compute on.
  virtual bool in_service() const { return true; }
  // The engine that does this one's work on the CPU.
  virtual const Engine& host() const { return *this; }

  // The number of rows beyond which a larger call gains no throughput.
  virtual size_t full_rows(size_t modulus_bits) const = 0;
  // The rows that all callers together must have in their calls for the GPUs' full rate: some are
  // on the way there, some wait for a block of their key to fill, and some are on the way back.
  size_t rows_in_flight() const { return gpus().empty() ? 0 : 6 * full_rows(2048); }
  // How many threads should call it. They sleep while a GPU computes, so they may outnumber the
  // cores.
  size_t ThreadsFor(size_t cores) const {
    return std::max(cores, CeilDivide(rows_in_flight(), kGpuCallRows));
  }

  // Precomputes x -> x^exponent mod modulus. The modulus is secret, and must pass CheckModulus.
  virtual Result<std::unique_ptr<Power>> PreparePower(const Nat& modulus, const Nat& exponent,
                                                      Exponent secrecy) const = 0;

  // Precomputes x -> x^(1/e) mod n. The default is composed of Powers and serves any key; an
  // engine overrides it to keep the rows in its own lanes or memory from end to end.
  virtual Result<std::unique_ptr<Root>> PrepareRoot(const Factors& factors) const;

  // The same, but the engine only blinds, recombines and checks.
  virtual Result<std::unique_ptr<Root>> PrepareSplitRoot(const Factors& factors,
                                                         PrimePowers powers) const;
};

}  // namespace bireme
