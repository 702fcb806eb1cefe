// Runs launches: blocks one after another, their warps in a varying order, lanes along paths.
#include "tests/gpu/ptxsim/src/machine.h"

#include <algorithm>
#include <random>
#include <utility>

namespace ptxsim {
namespace {

constexpr uint32_t kMaxCallDepth = 256;

// Returns the shared variables of a kernel and of all that it may call, by name.
std::map<Name, std::set<const Symbol*>> SharedVariables(const Code& kernel) {
  std::vector<const Code*> reached = {&kernel};
  std::map<Name, std::set<const Symbol*>> variables;
  for (size_t i = 0; i < reached.size(); ++i) {
    const Code& code = *reached[i];
    for (const Symbol* symbol : code.shared_variables) variables[symbol->name].insert(symbol);
    for (const Code* callee : code.callees) {
      if (std::ranges::count(reached, callee) == 0) reached.push_back(callee);
    }
  }
  return variables;
}

void ReportFlip(const Injection& at, uint64_t launch, uint64_t places) {
  if (at.launch != launch) return;
  if (places < at.occurrence) {
    Die("no bit flipped: launch ", launch, " had only ", places, " places");
  }
  Note("flipped a bit at place ", at.occurrence, " of ", places, " in launch ", launch);
}

}  // namespace

SharedLayout::SharedLayout(const Code& kernel) {
  // Nothing may be touched below the start, or in the gap after a variable.
  constexpr uint64_t kStart = 1024;
  constexpr uint64_t kGap = 64;
  uint64_t end = kStart;
  uint64_t dynamic_align = 16;
  Symbols dynamic;
  for (const auto& [name, symbols] : SharedVariables(kernel)) {
    for (const Symbol* symbol : symbols) {
      if (symbol->size == 0) {
        dynamic.push_back(symbol);
        dynamic_align = std::max(dynamic_align, symbol->align);
      } else {
        offsets[symbol] = RoundUp(end, symbol->align);
        end = offsets[symbol] + symbol->size + kGap;
        static_bytes = RoundUp(static_bytes, symbol->align) + symbol->size;
      }
    }
  }
  dynamic_start = RoundUp(end, dynamic_align);
  for (const Symbol* symbol : dynamic) offsets[symbol] = dynamic_start;
}

Warp::Warp(Block& block, uint32_t index) : block(block), index(index) {
  const auto threads = std::min<uint32_t>(kWarpSize, block.launch.threads() - kWarpSize * index);
  live = kAllLanes >> (kWarpSize - threads);
  lanes = live;
  carry.fill(1);
  root.code = &block.launch.kernel;
  root.rows = std::move(block.launch.spare_rows[index]);
  Open(root);
  Jump(live, &root, 0);
}

// Gives a new frame its registers and its room on the stack.
void Warp::Open(Frame& opened) {
  opened.rows = opened.code->initial_rows;
  if (opened.code->uses_wgmma) opened.uses.resize(opened.rows.size());
  for (auto& bytes : stack) bytes.resize(std::max(bytes.size(), opened.stack_top()), kPoisonByte);
  Frame* running = std::exchange(frame, &opened);
  for (const auto& [row, compute] : opened.code->computed_rows) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const uint64_t value = compute(*this, lane);
      opened.rows[row][lane] = value;
      opened.rows[row + 1][lane] = value >> 32;
    }
  }
  frame = running;
}

Frame* Warp::Enter(const Code& callee) {
  std::unique_ptr<Frame>& entered = frame->callees[{pc, &callee}];
  if (entered != nullptr) return entered.get();
  if (frame->depth == kMaxCallDepth) Fail("calls nest too deeply");
  entered = std::make_unique<Frame>();
  entered->code = &callee;
  entered->caller = frame;
  entered->return_pc = pc;
  entered->depth = frame->depth + 1;
  entered->stack_base = RoundUp(frame->stack_top(), 128);
  Open(*entered);
  return entered.get();
}

// NOLINTNEXTLINE(readability-make-member-function-const): the rows are the warp's own state.
void Warp::Write(uint32_t row, const Row& values) {
  if (active == kAllLanes) {
    rows[row] = values;
  } else {
    for (const int lane : Lanes(active)) rows[row][lane] = values[lane];
  }
}

uint32_t Warp::Predicate(Register from) const {
  uint32_t mask = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    mask |= static_cast<uint32_t>(rows[from.row][lane] != 0) << lane;
  }
  return from.negated ? ~mask : mask;
}

void Warp::Jump(uint32_t which, Frame* to, uint32_t target, bool blocked) {
  lanes &= ~which;
  for (Path& path : paths) {
    if (path.frame == to && path.pc == target) {
      path.lanes |= which;
      path.blocked = false;
      return;
    }
  }
  paths.push_back({.frame = to, .pc = target, .lanes = which, .blocked = blocked});
}

void Warp::Retire() {
  live &= ~active;
  lanes &= ~active;
  for (Path& path : paths) path.blocked = false;
  if (live == 0) block.ReleaseBarriers();
}

bool Warp::Gather(uint32_t members) {
  if ((active & ~members) != 0) Fail("a lane is not in its own member mask");
  const bool all_here = (members & live & ~active) == 0;
  if (!all_here) Jump(active, frame, pc - 1, /*blocked=*/true);
  return all_here;
}

// The deepest, earliest path goes first, which makes lanes meet again. Now and then the order is
// reversed, so that a lane that spins cannot starve the lane it waits for.
void Warp::ChoosePath() {
  int sign = 1;
  if (paths.size() > 1) {
    ++diverged_steps;
    if (diverged_steps % 65536 > 65000) sign = -1;
  }
  const auto chosen = std::ranges::min_element(paths, {}, [sign](const Path& path) {
    return std::tuple(path.blocked, -sign * static_cast<int>(path.frame->depth),
                      sign * static_cast<int>(path.pc));
  });
  frame = chosen->frame;
  rows = frame->rows.data();
  pc = chosen->pc;
  lanes = chosen->lanes;
  if (chosen->blocked) {
    ++pc;  // For the report, which names the instruction before pc.
    Fail("deadlock: lanes ", Hex(lanes), " wait here for lanes that wait elsewhere");
  }
  paths.erase(chosen);
}

// Runs one instruction, and goes on for as long as there is no other path to choose.
void Warp::RunPath() {
  const Code& code = *frame->code;
  do {
    const Instruction& instruction = code.instructions[pc++];
    active = instruction.guard.exists() ? lanes & Predicate(instruction.guard) : lanes;
    if (active != 0) {
      if (code.uses_wgmma) CheckWgmmaRegisters(*this, instruction);
      instruction.run(*this);
    }
    --budget;
  } while (budget != 0 && lanes != 0 && paths.empty() && !at_barrier);
  if (lanes != 0) Jump(lanes, frame, pc);
}

std::string Warp::DescribePosition() const {
  const std::vector<Statement>& body = frame->code->function->body;
  const Statement& statement = body[std::min<size_t>(pc, body.size()) - 1];
  const auto& files = block.launch.program.module.files;
  std::string source;
  if (files.contains(statement.file)) {
    source = Concat(", ", files.at(statement.file), ":", statement.line);
  }
  return Concat("\n  at ", statement.text.substr(0, 160), "\n  in ", frame->code->name, source,
                ", warp ", index);
}

void Warp::Run(uint64_t instructions) {
  budget = instructions;
  try {
    while (budget != 0 && live != 0 && !at_barrier) {
      ChoosePath();
      RunPath();
    }
  } catch (const std::exception& error) {
    Fail(error.what(), DescribePosition());
  }
}

Block::Block(Launch& launch, std::array<uint32_t, 3> index) : launch(launch), index(index) {
  const uint64_t size = launch.shared.dynamic_start + launch.dynamic_shared;
  shared.assign(size, kPoisonByte);
  shared_valid.resize(size);
  chunks.resize(size / 16 + 1);
  std::fill_n(shared_valid.data() + launch.shared.dynamic_start, launch.dynamic_shared, 1);
  for (const auto& [symbol, offset] : launch.shared.offsets) {
    std::fill_n(shared_valid.data() + offset, symbol->size, 1);
  }
  for (uint32_t i = 0; kWarpSize * i < launch.threads(); ++i) warps.emplace_back(*this, i);
}

void Block::ReleaseBarriers() {
  const uint32_t live_warps = std::ranges::count_if(warps, &Warp::live);
  for (Barrier& barrier : barriers) {
    const uint32_t needed = barrier.expected != 0 ? barrier.expected : live_warps;
    if (barrier.arrived == 0 || barrier.arrived < needed) continue;
    for (const auto& wake : barrier.waiters) wake(barrier);
    barrier = {};
  }
}

void Block::Run(uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Warp*> ready;
  while (true) {
    ready.clear();
    for (Warp& warp : warps) {
      if (warp.live != 0 && !warp.at_barrier) ready.push_back(&warp);
    }
    if (ready.empty()) break;
    Warp* chosen = ready[random() % ready.size()];
    chosen->Run(1ULL << random() % 18);
  }
  for (Warp& warp : warps) {
    if (warp.live != 0) {
      Fail("deadlock: warp ", warp.index, " waits at a barrier that cannot complete");
    }
    if (warp.wgmma.history != warps[warp.index / 4 * 4].wgmma.history) {
      Fail("the warps of a warpgroup ran different wgmma instructions or descriptors");
    }
    warp.Record(warp.index);
    for (const uint32_t coordinate : index) warp.Record(coordinate);
    launch.trace += warp.trace;
    launch.spare_rows[warp.index] = std::move(warp.root.rows);
  }
}

void Launch::Run() {
  const Options& options = GetOptions();
  // Traced launches all get one order of warps, since the counts of spins must repeat.
  std::mt19937_64 random(options.seed << 32 | (options.trace ? 0 : number));
  const uint64_t blocks = uint64_t{grid[0]} * grid[1] * grid[2];
  for (uint64_t i = 0; i < blocks; ++i) {
    const uint32_t x = i % grid[0];
    const uint32_t y = i / grid[0] % grid[1];
    const uint32_t z = i / grid[0] / grid[1];
    try {
      Block(*this, {x, y, z}).Run(random());
    } catch (const std::exception& error) {
      Die(error.what(), "\n  in block (", x, ",", y, ",", z, ") of launch ", number, ", ",
          kernel.name);
    }
  }
  if (options.trace) Note("trace ", number, " ", kernel.name, " ", Hex(trace));
  ReportFlip(options.flip_store, number, stores);
  ReportFlip(options.flip_mma, number, products);
}

}  // namespace ptxsim
