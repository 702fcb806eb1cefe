// Asynchronous copies into shared memory, and mbarrier. A target is poisoned until the wait.
#include <cstring>

#include "tests/gpu/ptxsim/src/decode.h"

namespace ptxsim {
namespace {

constexpr uint32_t kPieceBytes = 16;

// The eight bytes of an mbarrier in shared memory.
struct Mbarrier {
  void AdvanceIfComplete() {
    if (pending != 0 || bytes != 0) return;
    pending = expected;
    phase ^= 1;
  }

  uint16_t expected;
  uint16_t pending;
  int32_t bytes : 31;
  uint32_t phase : 1;
};

Mbarrier& MbarrierAt(Warp& warp, const Address& at, int lane) {
  return *reinterpret_cast<Mbarrier*>(warp.Memory(at, sizeof(Mbarrier), lane, Access::kWrite));
}

// The optional last operand is the number of bytes to read, or a predicate that says to read none.
// The rest of the target becomes zero.
Action Copy(Decoder& decoder) {
  decoder.Ignore({"ca", "cg", "global", "L2::64B", "L2::128B", "L2::256B"});
  const Address to = decoder.AddressAt(0, decoder.TakeSpace());
  const Address from = decoder.AddressAt(1, Space::kGlobal);
  const uint32_t size = decoder.Literal(2);
  const Register source_size = decoder.Input(decoder.operand_count() > 3 ? 3 : 2);
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      Warp::AsyncCopy copy = {.to = warp.Memory(to, size, lane, Access::kWrite),
                              .bytes = {},
                              .size = size,
                              .group = warp.copy_groups[lane]};
      const uint64_t source = warp.Resolve(from, lane);
      auto count = warp.Get<uint32_t>(source_size, lane);
      if (source_size.bits == 1) count = count != 0 ? 0 : size;
      if (count > size || (count != 0 && source % size != 0)) {
        Fail("misaligned or oversized cp.async source");
      }
      for (uint32_t i = 0; i < count; ++i) {
        copy.bytes[i] = *warp.Memory(from.space, source + i, 1, lane, Access::kRead);
      }
      std::memset(copy.to, kPoisonByte, size);
      warp.copies[lane].push_back(copy);
    }
  };
}

void CommitCopies(Warp& warp) {
  for (const int lane : Lanes(warp.active)) ++warp.copy_groups[lane];
}

// Completes all committed groups of copies but the newest few.
void WaitForCopies(Warp& warp, uint32_t may_remain) {
  for (const int lane : Lanes(warp.active)) {
    const auto is_due = [&](const Warp::AsyncCopy& copy) {
      return copy.group + may_remain < warp.copy_groups[lane];
    };
    for (const Warp::AsyncCopy& copy : warp.copies[lane]) {
      if (is_due(copy)) std::memcpy(copy.to, copy.bytes.data(), copy.size);
    }
    std::erase_if(warp.copies[lane], is_due);
  }
}

void WaitForAllCopies(Warp& warp) {
  CommitCopies(warp);
  WaitForCopies(warp, 0);
}

Block::BulkPiece StartPiece(Warp& warp, int lane, const Address& to, const Address& from,
                            uint32_t offset) {
  const uint64_t target = warp.Resolve(to, lane) + offset;
  const uint64_t source = warp.Resolve(from, lane) + offset;
  Block::BulkPiece piece;
  piece.to = warp.Memory(to.space, target, kPieceBytes, lane, Access::kWrite);
  // What a bulk copy writes needs no proxy fence.
  warp.block.chunks[(piece.to - warp.block.shared.data()) / kPieceBytes].written = 0;
  std::memcpy(piece.bytes.data(), warp.Memory(from.space, source, kPieceBytes, lane, Access::kRead),
              kPieceBytes);
  std::memset(piece.to, kPoisonByte, kPieceBytes);
  return piece;
}

Action BulkCopy(Decoder& decoder) {
  if (!decoder.Take("mbarrier::complete_tx::bytes") || !decoder.Take("global")) {
    Fail("this kind of cp.async.bulk");
  }
  const Address to = decoder.AddressAt(0, decoder.TakeSpace());
  const Address from = decoder.AddressAt(1, Space::kGlobal);
  const Register size = decoder.Input(2);
  const Address barrier = decoder.AddressAt(3, Space::kShared);
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      const auto bytes = warp.Get<uint32_t>(size, lane);
      if (bytes % kPieceBytes != 0) Fail("the size is not a multiple of 16");
      for (uint32_t offset = 0; offset < bytes; offset += kPieceBytes) {
        const Block::BulkPiece piece = StartPiece(warp, lane, to, from, offset);
        warp.block.bulk_copies.emplace(&MbarrierAt(warp, barrier, lane), piece);
      }
    }
  };
}

void FinishBulkCopies(Block& block, Mbarrier& barrier) {
  while (const auto node = block.bulk_copies.extract(&barrier)) {
    std::memcpy(node.mapped().to, node.mapped().bytes.data(), kPieceBytes);
    barrier.bytes -= kPieceBytes;
    barrier.AdvanceIfComplete();
  }
}

Action InitMbarrier(Decoder& decoder, Space space) {
  const Address at = decoder.AddressAt(0, space);
  const Register count = decoder.Input(1);
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      const auto n = warp.Get<uint16_t>(count, lane);
      MbarrierAt(warp, at, lane) = {.expected = n, .pending = n, .bytes = 0, .phase = 0};
    }
  };
}

Action TestMbarrier(Decoder& decoder, Space space) {
  decoder.Take("parity");  // The state that an arrival returns is its parity.
  const Register done = decoder.Output(0);
  const Address at = decoder.AddressAt(1, space);
  const Register parity = decoder.Input(2);
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      Mbarrier& barrier = MbarrierAt(warp, at, lane);
      FinishBulkCopies(warp.block, barrier);
      warp.Set(done, lane, barrier.phase ^ (warp.Get<uint32_t>(parity, lane) & 1));
    }
    warp.Yield();
  };
}

// The last operand counts bytes if the instruction expects some, and otherwise arrivals.
Action ArriveOrExpect(Decoder& decoder, Space space) {
  const bool arrives = decoder.Take("arrive");
  const bool expects = decoder.Take("expect_tx");
  if (!arrives && !expects) return {};
  const size_t k = arrives ? 1 : 0;
  const Register state = arrives ? decoder.Output(0) : Register{};
  const Address at = decoder.AddressAt(k, space);
  const Register amount =
      decoder.operand_count() > k + 1 ? decoder.Input(k + 1) : decoder.Constant(1);
  const Register bytes = expects ? amount : decoder.Constant(0);
  const Register arrivals = expects ? decoder.Constant(arrives ? 1 : 0) : amount;
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      Mbarrier& barrier = MbarrierAt(warp, at, lane);
      const auto count = warp.Get<uint32_t>(arrivals, lane);
      if (count > barrier.pending) Fail("too many arrivals at an mbarrier");
      barrier.bytes += warp.Get<uint32_t>(bytes, lane);
      barrier.pending -= count;
      if (arrives) warp.Set(state, lane, barrier.phase);
      barrier.AdvanceIfComplete();
    }
  };
}

Action DecodeMbarrier(Decoder& decoder) {
  decoder.Ignore({"b64", "acquire", "release", "relaxed", "cta", "cluster"});
  const Space space = decoder.TakeSpace();
  if (decoder.Take("inval")) return DoNothing;
  if (decoder.Take("init")) return InitMbarrier(decoder, space);
  if (decoder.TakeOneOf({"try_wait", "test_wait"}) >= 0) return TestMbarrier(decoder, space);
  return ArriveOrExpect(decoder, space);
}

}  // namespace

Action DecodeAsync(Decoder& decoder) {
  if (decoder.Is("mbarrier")) return DecodeMbarrier(decoder);
  if (!decoder.Is("cp") || !decoder.Take("async")) return {};
  if (decoder.Take("bulk")) return BulkCopy(decoder);
  if (decoder.Take("commit_group")) return CommitCopies;
  if (decoder.Take("wait_group")) {
    return [may_remain = decoder.Literal(0)](Warp& warp) { WaitForCopies(warp, may_remain); };
  }
  if (decoder.Take("wait_all")) return WaitForAllCopies;
  return Copy(decoder);
}

}  // namespace ptxsim
