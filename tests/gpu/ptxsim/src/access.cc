// Loads, stores, atomics and fences, and the checks on every address.
#include <cstring>
#include <mutex>
#include <utility>

#include "tests/gpu/ptxsim/src/decode.h"

namespace ptxsim {
namespace {

std::mutex atomics_mutex;  // Host threads may run launches at the same time.

Space SpaceOf(uint64_t generic_address) {
  const uint64_t window = generic_address >> 32 << 32;
  if (window == kSharedWindow) return Space::kShared;
  if (window == kLocalWindow) return Space::kLocal;
  if (window == kParamWindow) return Space::kParam;
  return Space::kGlobal;
}

const char* NameOf(Access access) { return access == Access::kWrite ? "write" : "read"; }

// Names a buffer by the first kernel argument that points into it, if there is one, so that the
// trace does not depend on where buffers happen to lie.
uint64_t NameInTrace(const Launch& launch, const Buffer& buffer) {
  for (size_t at = 0; at + 8 <= launch.parameters.size(); at += 8) {
    uint64_t pointer = 0;
    std::memcpy(&pointer, &launch.parameters[at], sizeof pointer);
    if (buffer.Holds(pointer, 1)) return at;
  }
  return ~buffer.serial;
}

uint8_t* GlobalMemory(Warp& warp, Space space, uint64_t address, uint32_t size, Access access) {
  if (warp.last_buffer == nullptr || !warp.last_buffer->Holds(address, size)) {
    warp.last_buffer = FindBuffer(address);
  }
  const Buffer* buffer = warp.last_buffer.get();
  if (buffer == nullptr || !buffer->Holds(address, size)) {
    Fail("out-of-bounds ", NameOf(access), " of ", size, " bytes at ", DescribeAddress(address));
  }
  if (buffer->on_device() && buffer->device != warp.block.launch.device) {
    Fail("memory of device ", buffer->device, " used");
  }
  const bool misused = buffer->kind == Buffer::kConstant
                           ? access == Access::kWrite || space == Space::kGlobal
                           : space == Space::kConst;
  if (misused) Fail("constant memory written, or mixed up with global memory");
  if (warp.tracing) {
    warp.Record(NameInTrace(warp.block.launch, *buffer));
    warp.Record(address - buffer->address);
  }
  return buffer->At(address);
}

uint8_t* SharedMemory(Block& block, uint64_t offset, uint32_t size, Access access) {
  const size_t end = block.shared.size();
  if (offset >= end || size > end - offset || block.shared_valid[offset] == 0 ||
      block.shared_valid[offset + size - 1] == 0) {
    Fail("out-of-bounds shared ", NameOf(access), " of ", size, " bytes at ", offset,
         " (dynamic shared memory is ", block.launch.shared.dynamic_start, " to ", end, ")");
  }
  if (access == Access::kWrite) {
    Block::Chunk& chunk = block.chunks[offset / 16];
    if (chunk.reader != nullptr && chunk.group > chunk.reader->wgmma.complete) {
      Fail("write to a matrix that wgmma still reads");
    }
    chunk.written = block.proxy_fences;
  }
  return &block.shared[offset];
}

// Every access is carried out at once and in order, so these change nothing.
void IgnoreOrderingAndCaching(Decoder& decoder) {
  decoder.Ignore({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  decoder.Ignore({"cta", "cluster", "gpu", "gl", "sys"});
  decoder.Ignore({"nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  decoder.Ignore({"L1::evict_normal", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  decoder.Ignore({"L2::64B", "L2::128B", "L2::256B"});
}

Type TakeElementType(Decoder& decoder) {
  IgnoreOrderingAndCaching(decoder);
  decoder.Ignore({"v2", "v4"});
  return decoder.TakeType();
}

void LoadElement(Warp& warp, Register to, int lane, const uint8_t* from, Type type) {
  const size_t size = type.bits / 8;
  if (size < 4) std::memcpy(&warp.rows[to.row][lane], from, size);
  for (size_t i = 0; i < size / 4; ++i) std::memcpy(&warp.rows[to.row + i][lane], from + 4 * i, 4);
  if (std::cmp_less(type.bits, to.bits)) warp.Set(to, lane, Extend(warp.rows[to.row][lane], type));
}

void StoreElement(const Warp& warp, Register from, int lane, uint8_t* to, size_t size) {
  if (size < 4) std::memcpy(to, &warp.rows[from.row][lane], size);
  for (size_t i = 0; i < size / 4; ++i) std::memcpy(to + 4 * i, &warp.rows[from.row + i][lane], 4);
}

Action Load(Decoder& decoder) {
  const Type type = TakeElementType(decoder);
  const Address at = decoder.AddressAt(1, decoder.TakeSpace());
  const std::vector<Register> elements = decoder.Outputs(0);
  const uint32_t size = type.bits / 8;
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      const uint8_t* bytes = warp.Memory(at, size * elements.size(), lane, Access::kRead);
      for (const Register element : elements) {
        LoadElement(warp, element, lane, bytes, type);
        bytes += size;
      }
    }
  };
}

Action Store(Decoder& decoder) {
  const uint32_t size = TakeElementType(decoder).bits / 8;
  const Address at = decoder.AddressAt(0, decoder.TakeSpace());
  const std::vector<Register> elements = decoder.Inputs(1);
  return [=](Warp& warp) {
    Launch& launch = warp.block.launch;
    uint8_t* flipped = nullptr;
    for (const int lane : Lanes(warp.active)) {
      uint8_t* bytes = warp.Memory(at, size * elements.size(), lane, Access::kWrite);
      const bool global =
          at.space != Space::kShared && SpaceOf(warp.Resolve(at, lane)) == Space::kGlobal;
      if (global && launch.Flips(GetOptions().flip_store, launch.stores)) flipped = bytes;
      for (const Register element : elements) {
        StoreElement(warp, element, lane, bytes, size);
        bytes += size;
      }
    }
    if (flipped != nullptr)
      *flipped ^= 1;  // Only now, as a later lane may store to the same place.
  };
}

// In the order in which Atomic() lists their names.
enum class AtomicOperation : int8_t { kAnd, kOr, kXor, kAdd, kInc, kDec, kMin, kMax, kExch, kCas };

// Returns what replaces the old value in memory.
uint64_t Apply(AtomicOperation operation, Type type, uint64_t old, uint64_t b, uint64_t c) {
  const bool less =
      type.is_signed() ? static_cast<int64_t>(old) < static_cast<int64_t>(b) : old < b;
  switch (operation) {
    case AtomicOperation::kAnd:
      return old & b;
    case AtomicOperation::kOr:
      return old | b;
    case AtomicOperation::kXor:
      return old ^ b;
    case AtomicOperation::kAdd:
      return old + b;
    case AtomicOperation::kInc:
      return less ? old + 1 : 0;
    case AtomicOperation::kDec:
      return old == 0 || old > b ? b : old - 1;
    case AtomicOperation::kMin:
      return less ? old : b;
    case AtomicOperation::kMax:
      return less ? b : old;
    case AtomicOperation::kExch:
      return b;
    case AtomicOperation::kCas:
      return old == b ? c : old;
  }
  Fail("unsupported atomic operation");
}

// Decodes atom, and red, which has no result.
Action Atomic(Decoder& decoder) {
  IgnoreOrderingAndCaching(decoder);
  const auto operation = static_cast<AtomicOperation>(
      decoder.TakeOneOf({"and", "or", "xor", "add", "inc", "dec", "min", "max", "exch", "cas"}));
  const Type type = decoder.TakeIntegerType();
  const size_t k = decoder.Is("atom") ? 1 : 0;
  const Register to = decoder.Is("atom") ? decoder.Output(0) : Register{};
  const Address at = decoder.AddressAt(k, decoder.TakeSpace());
  const Register b = decoder.Input(k + 1);
  const Register c = operation == AtomicOperation::kCas ? decoder.Input(k + 2) : b;
  const uint32_t size = type.bits / 8;
  return [=](Warp& warp) {
    const std::scoped_lock lock(atomics_mutex);
    for (const int lane : Lanes(warp.active)) {
      uint8_t* bytes = warp.Memory(at, size, lane, Access::kWrite);
      uint64_t old = 0;
      std::memcpy(&old, bytes, size);
      old = Extend(old, type);
      const uint64_t result = Apply(operation, type, old, Extend(warp.GetAnyWidth(b, lane), type),
                                    warp.GetAnyWidth(c, lane));
      std::memcpy(bytes, &result, size);
      if (to.exists()) warp.Set(to, lane, old);
    }
  };
}

// Only shared addresses differ from their generic form.
Action ConvertAddress(Decoder& decoder) {
  const uint64_t window = decoder.TakeSpace() == Space::kShared ? kSharedWindow : 0;
  const uint64_t shift = decoder.Take("to") ? -window : window;
  const Register to = decoder.Output(0);
  const Register from = decoder.Input(1);
  return [=](Warp& warp) {
    warp.Assign<uint64_t>(to, [&](int lane) { return warp.Get<uint64_t>(from, lane) + shift; });
  };
}

Action IsInSpace(Decoder& decoder) {
  const Space space = decoder.TakeSpace();
  const Register to = decoder.Output(0);
  const Register from = decoder.Input(1);
  return [=](Warp& warp) {
    warp.Assign<uint32_t>(
        to, [&](int lane) { return SpaceOf(warp.Get<uint64_t>(from, lane)) == space; });
  };
}

Action Prefetch(Decoder& decoder) {
  decoder.TakeSpace();
  decoder.Ignore({"L1", "L2"});
  return DoNothing;
}

Action Fence(Decoder& decoder) {
  IgnoreOrderingAndCaching(decoder);
  decoder.Take("mbarrier_init");
  if (decoder.Take("proxy") && decoder.Take("async") && decoder.TakeSpace() != Space::kGlobal) {
    return [](Warp& warp) { ++warp.block.proxy_fences; };
  }
  return DoNothing;
}

}  // namespace

uint64_t Warp::Resolve(const Address& address, int lane) const {
  if (address.base.bits > 32) return Get<uint64_t>(address.base, lane) + address.offset;
  return static_cast<uint32_t>(Get<uint32_t>(address.base, lane) + address.offset);
}

uint8_t* Warp::Memory(Space space, uint64_t address, uint32_t size, int lane, Access access) {
  if ((address & (size - 1)) != 0) Fail("misaligned access of ", size, " bytes at ", Hex(address));
  if (tracing) RecordAtPc(lane);
  const Space actual = space == Space::kShared ? space : SpaceOf(address);
  const bool compatible = space == actual || space == Space::kGeneric ||
                          (space == Space::kConst && actual == Space::kGlobal) ||
                          (space == Space::kParam && actual == Space::kLocal);
  if (!compatible) Fail("address ", Hex(address), " belongs to another state space");
  if (actual == Space::kGlobal) return GlobalMemory(*this, space, address, size, access);

  const uint64_t offset = space == Space::kShared ? address : static_cast<uint32_t>(address);
  if (tracing) Record(offset << 3 | static_cast<uint64_t>(actual));
  if (actual == Space::kShared) return SharedMemory(block, offset, size, access);
  if (actual == Space::kLocal) {
    if (offset + size > frame->stack_top()) Fail("out-of-bounds access to local memory");
    return &stack[lane][offset];
  }
  if (access == Access::kWrite || offset + size > block.launch.parameters.size()) {
    Fail("out-of-bounds access to kernel parameters");
  }
  return &block.launch.parameters[offset];
}

Action DecodeAccess(Decoder& decoder) {
  if (decoder.Is("ld", "ldu")) return Load(decoder);
  if (decoder.Is("st")) return Store(decoder);
  if (decoder.Is("atom", "red")) return Atomic(decoder);
  if (decoder.Is("cvta") && decoder.Take("u64")) return ConvertAddress(decoder);
  if (decoder.Is("isspacep")) return IsInSpace(decoder);
  if (decoder.Is("prefetch")) return Prefetch(decoder);
  if (decoder.Is("membar", "fence")) return Fence(decoder);
  return {};
}

}  // namespace ptxsim
