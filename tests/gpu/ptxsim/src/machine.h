// The simulated machine: decoded code, warps, blocks and launches.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <set>

#include "tests/gpu/ptxsim/src/memory.h"
#include "tests/gpu/ptxsim/src/ptx.h"

namespace ptxsim {

struct Warp;
struct Block;

constexpr int kWarpSize = 32;
constexpr int kMaxWarpsPerBlock = 32;
constexpr uint32_t kAllLanes = ~0U;
constexpr uint64_t kHashMultiplier = 0x9E3779B97F4A7C15;

// The lanes of a mask, lowest first: for (const int lane : Lanes(mask)).
class Lanes {
 public:
  explicit Lanes(uint32_t mask) : mask_(mask) {}

  Lanes begin() const { return *this; }
  static Lanes end() { return Lanes(0); }
  int operator*() const { return std::countr_zero(mask_); }
  void operator++() { mask_ &= mask_ - 1; }
  bool operator==(const Lanes&) const = default;

 private:
  uint32_t mask_;
};

// A row is 32 bits of a register in every lane. Wider registers take consecutive rows, and
// constants and special registers have rows too, so that all operands are read alike.
struct alignas(64) Row : std::array<uint32_t, kWarpSize> {};

struct Register {
  bool exists() const { return bits != 0; }  // False for an operand that was left out.

  uint32_t row = 0;
  uint16_t bits = 0;
  bool negated = false;
};

struct Address {
  Space space;
  Register base;
  uint64_t offset;
};

enum class Access : uint8_t { kRead, kWrite };

// Carries out an instruction in the warp's active lanes.
using Action = std::function<void(Warp&)>;
// Gives a value that is fixed once a function is entered, such as a thread's index.
using LaneValue = std::function<uint64_t(const Warp&, int lane)>;

struct Instruction {
  Action run;
  Register guard;
  bool is_copy = false;
  bool is_wgmma = false;
  std::vector<uint32_t> rows_read;
  std::vector<uint32_t> rows_written;
};

// A decoded function.
struct Code {
  Name name;
  const Function* function = nullptr;
  std::vector<Instruction> instructions;
  std::vector<Row> initial_rows;
  std::vector<std::pair<uint32_t, LaneValue>> computed_rows;
  std::set<const Code*> callees;
  Symbols shared_variables;
  bool uses_wgmma = false;
};

// A module as loaded on one device.
struct Program {
  Program(Name ptx, int device);

  Module module;
  std::map<Name, Code> code;
};

// Where the shared variables of a kernel and of its callees lie.
struct SharedLayout {
  explicit SharedLayout(const Code& kernel);

  std::map<const Symbol*, uint64_t> offsets;
  uint64_t static_bytes = 0;
  uint64_t dynamic_start = 0;
};

// Thrown when a kernel stops itself.
struct Trap {
  bool from_assert;
};

struct Launch {
  void Run();
  uint32_t threads() const { return block[0] * block[1] * block[2]; }
  // Counts one more event of a kind, and says whether its result is to be corrupted.
  bool Flips(const Injection& at, uint64_t& count) const {
    ++count;
    return count == at.occurrence && number == at.launch;
  }

  const Program& program;
  const Code& kernel;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint64_t dynamic_shared;
  uint64_t number;
  int device;
  std::vector<uint8_t> parameters;
  SharedLayout shared{kernel};
  uint64_t trace = 0;
  uint64_t stores = 0;
  uint64_t products = 0;
  // Each warp's registers pass from block to block. Freeing them in between would make the heap
  // shrink and grow, at the cost of a page fault for every page.
  std::array<std::vector<Row>, kMaxWarpsPerBlock> spare_rows{};
};

// What wgmma has to do with a row.
struct WgmmaUse {
  uint32_t written = 0;    // The count of fences when it was last written.
  uint32_t result_of = 0;  // The last group to write it.
  uint32_t input_of = 0;   // The last group to read it.
};

// One activation of a function. Lanes that reach it through the same calls share it.
struct Frame {
  uint64_t stack_top() const { return stack_base + code->function->stack_bytes; }

  const Code* code = nullptr;
  Frame* caller = nullptr;
  uint32_t return_pc = 0;
  uint32_t depth = 0;
  uint64_t stack_base = 0;
  std::vector<Row> rows;
  std::vector<WgmmaUse> uses;
  Symbols results;  // The caller's variables.
  std::map<std::pair<uint32_t, const Code*>, std::unique_ptr<Frame>> callees;  // By call site.
};

struct Warp {
  // Lanes that are at one place in the code.
  struct Path {
    Frame* frame;
    uint32_t pc;
    uint32_t lanes;
    bool blocked;
  };

  struct AsyncCopy {
    uint8_t* to;
    std::array<uint8_t, 16> bytes;
    uint32_t size;
    uint32_t group;
  };

  struct WgmmaState {
    uint32_t fences = 0;
    uint32_t committed = 0;  // Counts groups, as does `complete`.
    uint32_t complete = 0;
    uint64_t history = 0;  // A hash, which must agree across a warpgroup.
  };

  Warp(Block& block, uint32_t index);

  // Runs at most this many instructions.
  void Run(uint64_t instructions);
  // Ends the run after the current instruction, so that other warps get a turn.
  void Yield() { budget = 1; }

  // Registers.
  template <class T>
  T Get(Register from, int lane) const {
    if constexpr (sizeof(T) == 8) {
      return static_cast<T>(rows[from.row][lane] | uint64_t{rows[from.row + 1][lane]} << 32);
    } else {
      return static_cast<T>(rows[from.row][lane]);
    }
  }
  uint64_t GetAnyWidth(Register from, int lane) const {
    return from.bits > 32 ? Get<uint64_t>(from, lane) : Get<uint32_t>(from, lane);
  }
  // Returns the mask of the lanes in which a predicate holds.
  uint32_t Predicate(Register from) const;
  // NOLINTNEXTLINE(readability-make-member-function-const): the rows are the warp's own state.
  void Set(Register to, int lane, uint64_t value) {
    rows[to.row][lane] = value;
    if (to.bits > 32) rows[to.row + 1][lane] = value >> 32;
  }
  // Gives each active lane the value f(lane). Calls f for all lanes first, active or not.
  template <class T, class F>
  void Assign(Register to, F f) {
    Row low;
    Row high;  // NOLINT(misc-const-correctness): only if T is narrow.
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto value = static_cast<T>(f(lane));
      low[lane] = value;
      if constexpr (sizeof(T) == 8) high[lane] = static_cast<uint64_t>(value) >> 32;
    }
    Write(to.row, low);
    if constexpr (sizeof(T) == 8) Write(to.row + 1, high);
  }
  // Writes the active lanes of a row.
  void Write(uint32_t row, const Row& values);

  // Control flow (machine.cc).
  void Jump(uint32_t which, Frame* to, uint32_t target, bool blocked = false);
  Frame* Enter(const Code& callee);
  void Retire();
  // Says whether all members are here. If not, the active lanes now wait here for the others.
  bool Gather(uint32_t members);
  void Record(uint64_t event) { trace = (std::rotl(trace, 23) ^ event) * kHashMultiplier; }
  void RecordAtPc(uint32_t event) { Record(uint64_t{pc} << 32 | event); }

  // Checked memory access (access.cc).
  uint64_t Resolve(const Address& address, int lane) const;
  uint8_t* Memory(Space space, uint64_t address, uint32_t size, int lane, Access access);
  uint8_t* Memory(const Address& address, uint32_t size, int lane, Access access) {
    return Memory(address.space, Resolve(address, lane), size, lane, access);
  }
  uint8_t* OnStack(const Frame& owner, const Symbol& variable, int lane) {
    return stack[lane].data() + owner.stack_base + variable.place;
  }

  Row carry;
  Block& block;
  const uint32_t index;
  const bool tracing = GetOptions().trace;
  bool at_barrier = false;
  Frame* frame = nullptr;
  Row* rows = nullptr;      // The frame's.
  uint32_t pc = 0;          // Of the next instruction.
  uint32_t live;            // The lanes that have not exited.
  uint32_t lanes;           // Those on the running path.
  uint32_t active = 0;      // Those on it whose guard is true.
  std::vector<Path> paths;  // All but the running one.
  uint64_t budget = 0;
  uint64_t trace = 0;
  uint64_t clock = 0;
  uint64_t diverged_steps = 0;
  Frame root;
  BufferPtr last_buffer;
  std::array<std::vector<uint8_t>, kWarpSize> stack;
  std::array<std::vector<AsyncCopy>, kWarpSize> copies;
  std::array<uint32_t, kWarpSize> copy_groups{};
  WgmmaState wgmma;

 private:
  void Open(Frame& opened);
  void ChoosePath();
  void RunPath();
  std::string DescribePosition() const;
};

struct Block {
  struct Barrier {
    uint32_t expected = 0;  // In warps; 0 stands for all that are live.
    uint32_t arrived = 0;
    uint32_t votes = 0;
    uint32_t voters = 0;
    std::vector<std::function<void(const Barrier&)>> waiters;
  };

  // 16 bytes of shared memory, as wgmma sees them.
  struct Chunk {
    uint32_t written = 0;  // The count of proxy fences when they were last written.
    uint32_t group = 0;    // The reader's last group to use them.
    const Warp* reader = nullptr;
  };

  // 16 bytes of a bulk copy that are on their way.
  struct BulkPiece {
    uint8_t* to;
    std::array<uint8_t, 16> bytes;
  };

  Block(Launch& launch, std::array<uint32_t, 3> index);

  void Run(uint64_t seed);
  void ReleaseBarriers();

  Launch& launch;
  const std::array<uint32_t, 3> index;
  std::vector<uint8_t> shared;
  std::vector<uint8_t> shared_valid;  // 1 for each byte that belongs to a variable.
  std::vector<Chunk> chunks;
  uint32_t proxy_fences = 1;
  std::array<Barrier, 16> barriers;
  std::multimap<const void*, BulkPiece> bulk_copies;  // By mbarrier.
  std::deque<Warp> warps;
};

// Fails if the instruction touches a register that wgmma still uses (tensor.cc).
void CheckWgmmaRegisters(const Warp& warp, const Instruction& instruction);

}  // namespace ptxsim
