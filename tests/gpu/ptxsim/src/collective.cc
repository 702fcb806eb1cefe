// Instructions that join lanes or warps: shuffles, votes and barriers.
#include <algorithm>

#include "tests/gpu/ptxsim/src/decode.h"

namespace ptxsim {
namespace {

struct LaneResult {
  uint32_t value = 0;
  bool predicate = false;
};

uint32_t AllMembers(const Warp& warp, Register mask) {
  uint32_t members = 0;
  for (const int lane : Lanes(warp.active)) members |= warp.Get<uint32_t>(mask, lane);
  return members;
}

// The last operand is the member mask. f(warp, lane, the lane's members) gives a LaneResult.
template <class F>
Action AcrossLanes(Decoder& decoder, F f) {
  decoder.Take("sync");
  const std::vector<Register> to = decoder.Outputs(0);
  const Register mask = decoder.Input(decoder.operand_count() - 1);
  return [f, to, mask](Warp& warp) {
    if (!warp.Gather(AllMembers(warp, mask))) return;
    LaneResult results[kWarpSize];
    for (const int lane : Lanes(warp.active)) {
      results[lane] = f(warp, lane, warp.Get<uint32_t>(mask, lane) & warp.active);
    }
    for (const int lane : Lanes(warp.active)) {
      warp.Set(to[0], lane, results[lane].value);
      if (to.size() > 1) warp.Set(to[1], lane, results[lane].predicate ? 1 : 0);
    }
  };
}

Action Shuffle(Decoder& decoder) {
  constexpr int kUp = 0;
  const int mode = decoder.TakeOneOf({"up", "down", "bfly", "idx"});
  const Register source = decoder.Input(1);
  const Register distance = decoder.Input(2);
  const Register bounds = decoder.Input(3);
  return AcrossLanes(decoder, [=](const Warp& warp, int lane, uint32_t members) -> LaneResult {
    const int n = warp.Get<int>(distance, lane) & 31;
    const int segment = warp.Get<int>(bounds, lane) >> 8 & 31;
    const int first = lane & segment;
    const int limit = first | (warp.Get<int>(bounds, lane) & 31 & ~segment);
    const std::array by_mode = {lane - n, lane + n, lane ^ n, first | (n & ~segment)};
    const int wanted = by_mode.at(mode);
    const bool valid = mode == kUp ? wanted >= limit : wanted <= limit;
    const int from = valid ? wanted : lane;
    const bool is_member = (members >> from & 1) != 0;
    return {.value = is_member ? warp.Get<uint32_t>(source, from) : kPoison, .predicate = valid};
  });
}

Action Vote(Decoder& decoder) {
  decoder.TakeType();
  const int mode = decoder.TakeOneOf({"all", "any", "uni", "ballot"});
  const Register predicate = decoder.Input(1);
  return AcrossLanes(decoder, [=](const Warp& warp, int, uint32_t members) -> LaneResult {
    const uint32_t ballot = warp.Predicate(predicate) & members;
    const uint32_t all = ballot == members ? 1 : 0;
    const uint32_t any = ballot != 0 ? 1 : 0;
    const uint32_t uniform = ballot == 0 || ballot == members ? 1 : 0;
    const std::array by_mode = {all, any, uniform, ballot};
    return {.value = by_mode.at(mode)};
  });
}

Action Match(Decoder& decoder) {
  const bool needs_all = decoder.TakeOneOf({"any", "all"}) == 1;
  const Type type = decoder.TakeType();
  const Register source = decoder.Input(1);
  return AcrossLanes(decoder, [=](const Warp& warp, int lane, uint32_t members) -> LaneResult {
    const uint64_t own = warp.GetAnyWidth(source, lane);
    uint32_t same = 0;
    for (const int other : Lanes(members)) {
      if (Extend(warp.GetAnyWidth(source, other) ^ own, type) == 0) same |= 1U << other;
    }
    return {.value = needs_all && same != members ? 0 : same, .predicate = same == members};
  });
}

Action Reduce(Decoder& decoder) {
  const int operation = decoder.TakeOneOf({"add", "min", "max", "and", "or", "xor"});
  const Type type = decoder.TakeIntegerType();
  const Register source = decoder.Input(1);
  return AcrossLanes(decoder, [=](const Warp& warp, int lane, uint32_t members) -> LaneResult {
    int64_t x = Extend(warp.Get<uint32_t>(source, lane), type);
    for (const int other : Lanes(members & ~(1U << lane))) {
      const int64_t y = Extend(warp.Get<uint32_t>(source, other), type);
      const std::array by_operation = {x + y, std::min(x, y), std::max(x, y), x & y, x | y, x ^ y};
      x = by_operation.at(operation);
    }
    return {.value = static_cast<uint32_t>(x)};
  });
}

Action Elect(Decoder& decoder) {
  return AcrossLanes(decoder, [](const Warp&, int lane, uint32_t members) -> LaneResult {
    const int leader = std::countr_zero(members);
    return {.value = static_cast<uint32_t>(leader), .predicate = lane == leader};
  });
}

Action ActiveMask(Decoder& decoder) {
  return [to = decoder.Output(0)](Warp& warp) {
    warp.Assign<uint32_t>(to, [&](int) { return warp.active; });
  };
}

bool WaitsAtWarpBarrier(const Warp::Path& path) {
  return path.blocked &&
         path.frame->code->function->body[path.pc].text.find("bar.warp") != Name::npos;
}

// Unlike the other collectives, __syncwarp() may be met at different places in the code.
void SyncWarp(Warp& warp, uint32_t members) {
  uint32_t missing = members & warp.live & ~warp.active;
  for (const Warp::Path& path : warp.paths) {
    if (WaitsAtWarpBarrier(path)) missing &= ~path.lanes;
  }
  if (missing != 0) {
    warp.Gather(members);
    return;
  }
  const std::vector<Warp::Path> paths = warp.paths;  // The loop changes the warp's own.
  for (const Warp::Path& path : paths) {
    if (!WaitsAtWarpBarrier(path) || (path.lanes & members) == 0) continue;
    std::erase_if(warp.paths, [&](const Warp::Path& other) {
      return other.frame == path.frame && other.pc == path.pc;
    });
    warp.Jump(path.lanes, path.frame, path.pc + 1);
  }
}

Action WarpBarrier(Decoder& decoder) {
  return [mask = decoder.Input(0)](Warp& warp) { SyncWarp(warp, AllMembers(warp, mask)); };
}

// Counts the warp in at a barrier for so many threads, with the votes of its lanes.
Block::Barrier& Arrive(Warp& warp, uint32_t number, uint32_t threads, Register vote) {
  if (number >= warp.block.barriers.size() || threads % kWarpSize != 0) {
    Fail("bad barrier ", number, " for ", threads, " threads");
  }
  Block::Barrier& barrier = warp.block.barriers[number];
  if (barrier.arrived != 0 && barrier.expected != threads / kWarpSize) {
    Fail("warps disagree on a barrier's thread count");
  }
  ++barrier.arrived;
  barrier.expected = threads / kWarpSize;
  barrier.votes += std::popcount(warp.Predicate(vote) & warp.active);
  barrier.voters += std::popcount(warp.active);
  return barrier;
}

// The reductions are popc, and, or, in this order.
uint32_t CountVotes(const Block::Barrier& barrier, int reduction) {
  if (reduction == 0) return barrier.votes;
  const bool carried = reduction == 1 ? barrier.votes == barrier.voters : barrier.votes > 0;
  return carried ? 1 : 0;
}

void WaitAt(Block::Barrier& barrier, Warp& warp, int reduction, Register to) {
  barrier.waiters.emplace_back([&warp, reduction, to](const Block::Barrier& complete) {
    warp.at_barrier = false;
    if (!to.exists()) return;
    warp.Assign<uint32_t>(to, [&](int) { return CountVotes(complete, reduction); });
  });
}

// The operands are: [result,] barrier [, threads] [, vote]. A reduction has the first and the last.
Action BlockBarrier(Decoder& decoder) {
  decoder.Ignore({"cta", "aligned", "sync", "u32", "pred"});
  const bool waits = !decoder.Take("arrive");
  const bool reduces = decoder.Take("red");
  const int reduction = decoder.TakeOneOf({"popc", "and", "or"});
  const size_t count = decoder.operand_count();
  const size_t k = reduces ? 1 : 0;
  const Register to = reduces ? decoder.Output(0) : Register{};
  const Register number = decoder.Input(k);
  const Register threads = count > 1 + 2 * k ? decoder.Input(k + 1) : decoder.Constant(0);
  const Register vote = reduces ? decoder.Input(count - 1) : decoder.Constant(0);
  return [=](Warp& warp) {
    if (!warp.Gather(kAllLanes)) return;
    const int lane = std::countr_zero(warp.active);
    Block::Barrier& barrier =
        Arrive(warp, warp.Get<uint32_t>(number, lane), warp.Get<uint32_t>(threads, lane), vote);
    warp.at_barrier = waits;
    if (waits) WaitAt(barrier, warp, reduction, to);
    warp.block.ReleaseBarriers();
    warp.Yield();  // The last warp to arrive must not always be the first to leave.
  };
}

}  // namespace

Action DecodeCollective(Decoder& decoder) {
  if (decoder.Is("shfl") && decoder.Take("b32")) return Shuffle(decoder);
  if (decoder.Is("vote")) return Vote(decoder);
  if (decoder.Is("match")) return Match(decoder);
  if (decoder.Is("redux")) return Reduce(decoder);
  if (decoder.Is("elect")) return Elect(decoder);
  if (decoder.Is("activemask") && decoder.Take("b32")) return ActiveMask(decoder);
  if (decoder.Is("bar") && decoder.Take("warp") && decoder.Take("sync"))
    return WarpBarrier(decoder);
  if (decoder.Is("bar", "barrier") && !decoder.Take("cluster")) return BlockBarrier(decoder);
  return {};
}

}  // namespace ptxsim
