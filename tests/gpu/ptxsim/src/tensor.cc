// 8-bit integer matrix instructions. Layouts follow the PTX ISA, sections 9.7.14.5 and 9.7.15.5;
// the manual only draws wgmma's fragments, so those follow CuTe's ALayout_64x32 and CLayout_64xN.
//
// Lane 4g + t holds, of A's register j, row g + 8 (j % 2) and columns 16 (j / 2) + 4t ... + 3;
// of B's register j, column g and rows 16j + 4t ... + 3; and of accumulator j, row
// g + 8 (j / 2 % 2) and column 8 (j / 4) + 2t + j % 2. Warp i of a warpgroup has rows 16i ... + 15.
#include <algorithm>
#include <cstring>

#include "tests/gpu/ptxsim/src/decode.h"

namespace ptxsim {
namespace {

using Ints = int32_t __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(32)));

struct Format {
  int steps;  // Of 16 bytes along k.
  bool a_signed;
  bool b_signed;
};

Format TakeFormat(Decoder& decoder, int steps) {
  const Type sum = decoder.TakeIntegerType();
  const Type a = decoder.TakeIntegerType();
  const Type b = decoder.TakeIntegerType();
  if (sum.bits != 32 || a.bits != 8 || b.bits != 8) Fail(decoder.name(), " with these types");
  return {.steps = steps, .a_signed = a.is_signed(), .b_signed = b.is_signed()};
}

// Stores one byte of each of eight words as a float.
void Widen(void* to, const Ints& words, int byte, bool is_signed) {
  const int bias = is_signed ? 128 : 0;
  const Floats values = __builtin_convertvector(((words >> 8 * byte & 255) ^ bias) - bias, Floats);
  std::memcpy(to, &values, sizeof values);
}

// Deals eight rows of eight sums out to the two accumulators that hold them.
void ToFragments(const Floats* sums, Row& even_columns, Row& odd_columns) {
  for (int g = 0; g < 8; g += 2) {
    const Ints x = __builtin_convertvector(sums[g], Ints);
    const Ints y = __builtin_convertvector(sums[g + 1], Ints);
    const Ints even = __builtin_shufflevector(x, y, 0, 2, 4, 6, 8, 10, 12, 14);
    const Ints odd = __builtin_shufflevector(x, y, 1, 3, 5, 7, 9, 11, 13, 15);
    std::memcpy(&even_columns[4 * g], &even, sizeof even);
    std::memcpy(&odd_columns[4 * g], &odd, sizeof odd);
  }
}

// Multiplies one warp's A by tiles of B. A sum of 32 byte products is below 2^24, so floats are
// exact, and the host multiplies them fast.
class Product {
 public:
  Product(Format format, const Row* a) : format_(format) {
    for (int j = 0; j < 2 * format.steps; ++j) {
      for (int lane = 0; lane < kWarpSize; lane += 8) {
        Ints words;
        std::memcpy(&words, &a[j][lane], sizeof words);
        for (int byte = 0; byte < 4; ++byte)
          Widen(&a_[j][byte][lane], words, byte, format.a_signed);
      }
    }
  }

  // Sets four accumulators: d = a * b + c, where c may be null.
  void Accumulate(Warp& warp, const Register* d, const Row* b, const Register* c) const {
    Floats b_rows[32];  // [k][column]
    WidenB(b, b_rows);
    Row out[4];
    for (int half = 0; half < 2; ++half) {
      Floats sums[8] = {};  // [g][column]
      for (int k = 0; k < 16 * format_.steps; ++k) {
        const float* column = &a_[k / 16 * 2 + half][k % 4][k % 16 / 4];
        for (int g = 0; g < 8; ++g) sums[g] += b_rows[k] * column[4 * g];
      }
      ToFragments(sums, out[2 * half], out[2 * half + 1]);
    }
    if (c != nullptr) {
      for (int j = 0; j < 4; ++j) {
        for (int lane = 0; lane < kWarpSize; ++lane) out[j][lane] += warp.Get<uint32_t>(c[j], lane);
      }
    }
    for (int j = 0; j < 4; ++j) warp.rows[d[j].row] = out[j];
  }

 private:
  void WidenB(const Row* b, Floats* b_rows) const {
    for (int k = 0; k < 16 * format_.steps; k += 4) {
      const auto* p = reinterpret_cast<const int32_t*>(&b[k / 16][k % 16 / 4]);
      const Ints words = {p[0], p[4], p[8], p[12], p[16], p[20], p[24], p[28]};
      for (int byte = 0; byte < 4; ++byte) Widen(&b_rows[k + byte], words, byte, format_.b_signed);
    }
  }

  Format format_;
  float a_[4][4][kWarpSize];  // [register][byte][lane]
};

bool GatherWholeWarp(Warp& warp) {
  if (warp.live != kAllLanes) Fail("a matrix instruction needs all 32 lanes of the warp");
  return warp.Gather(kAllLanes);
}

void InjectFault(Warp& warp, Register result) {
  Launch& launch = warp.block.launch;
  if (launch.Flips(GetOptions().flip_mma, launch.products)) warp.rows[result.row][0] ^= 1;
}

void ReadFragments(const Warp& warp, const std::vector<Register>& from, Row* to) {
  for (size_t j = 0; j < from.size(); ++j) to[j] = warp.rows[from[j].row];
}

Action Mma(Decoder& decoder) {
  const int shape = decoder.TakeOneOf({"m16n8k16", "m16n8k32"});
  if (shape < 0 || !decoder.Take("row") || !decoder.Take("col")) Fail("mma with this shape");
  const Format format = TakeFormat(decoder, shape + 1);
  decoder.Take("s32");
  const std::vector<Register> d = decoder.Outputs(0);
  const std::vector<Register> a = decoder.Inputs(1);
  const std::vector<Register> b = decoder.Inputs(2);
  const std::vector<Register> c = decoder.Inputs(3);
  return [=](Warp& warp) {
    if (!GatherWholeWarp(warp)) return;
    Row left[4];
    Row right[2];
    ReadFragments(warp, a, left);
    ReadFragments(warp, b, right);
    Product(format, left).Accumulate(warp, d.data(), right, c.data());
    InjectFault(warp, d[0]);
  };
}

uint8_t* MatrixRow(Warp& warp, const Address& at, int lane, Access access) {
  if (at.space != Space::kShared && warp.Resolve(at, lane) - kSharedWindow > UINT32_MAX) {
    Fail("the generic address ", Hex(warp.Resolve(at, lane)), " is not in shared memory");
  }
  return warp.Memory(at, 16, lane, access);
}

// Moves an 8 x 8 matrix of 16-bit elements between a fragment and its rows in memory.
void Transfer(Row& fragment, uint8_t* const* rows, bool transpose, Access access) {
  const auto copy = [store = access == Access::kWrite](uint8_t* held, uint8_t* stored,
                                                       size_t size) {
    std::memcpy(store ? stored : held, store ? held : stored, size);
  };
  auto* held = reinterpret_cast<uint8_t*>(fragment.data());
  if (transpose) {
    for (int i = 0; i < 64; ++i) copy(held + 2 * i, rows[i % 8] + i / 8 * 2, 2);
  } else {
    for (int i = 0; i < 8; ++i) copy(held + 16 * i, rows[i], 16);
  }
}

// Lane 8j + i gives the address of row i of matrix j, and lanes 4i ... 4i + 3 hold that row.
Action MoveMatrix(Decoder& decoder, Access access) {
  if (!decoder.Take("m8n8") || !decoder.Take("b16")) Fail(decoder.name(), " with this shape");
  decoder.Ignore({"x1", "x2", "x4"});
  const bool store = access == Access::kWrite;
  const bool transpose = decoder.Take("trans");
  const Address at = decoder.AddressAt(store ? 0 : 1, decoder.TakeSpace());
  const std::vector<Register> fragments = store ? decoder.Inputs(1) : decoder.Outputs(0);
  return [=](Warp& warp) {
    if (!GatherWholeWarp(warp)) return;
    uint8_t* rows[kWarpSize];
    for (size_t lane = 0; lane < 8 * fragments.size(); ++lane) {
      rows[lane] = MatrixRow(warp, at, lane, access);
    }
    for (size_t j = 0; j < fragments.size(); ++j) {
      Transfer(warp.rows[fragments[j].row], &rows[8 * j], transpose, access);
    }
  };
}

// Loads bytes 16 * step ... + 15 of eight rows of a K-major matrix in shared memory as a fragment.
void LoadDescribed(Warp& warp, Row& to, uint64_t descriptor, uint32_t row_group, uint32_t step) {
  const auto field = [&](int at) { return static_cast<uint32_t>(descriptor >> at & 0x3FFF) << 4; };
  const uint32_t swizzle = descriptor >> 62;
  const uint32_t width = swizzle != 0 ? 256 >> swizzle : 16;
  const uint32_t step_bytes = swizzle != 0 ? 16 : field(16);
  const uint32_t first = field(0) + row_group * field(32) + step * step_bytes;
  for (uint32_t g = 0; g < 8; ++g) {
    uint32_t at = first + g * width;
    at ^= at >> 3 & (width - 16);
    std::memcpy(&to[4 * g], warp.Memory(Space::kShared, at, 16, 0, Access::kRead), 16);
    Block::Chunk& chunk = warp.block.chunks[at / 16];
    if (chunk.written == warp.block.proxy_fences) {
      Fail("no fence.proxy.async since the matrix was written");
    }
    chunk.reader = &warp;
    chunk.group = warp.wgmma.committed + 1;
  }
}

uint64_t ReadDescriptor(Warp& warp, Register from) {
  constexpr uint64_t kKnownBits = 0xC0003FFF3FFF3FFF;
  const auto descriptor = warp.Get<uint64_t>(from, 0);
  for (int lane = 1; lane < kWarpSize; ++lane) {
    if (warp.Get<uint64_t>(from, lane) != descriptor)
      Fail("lanes hold different matrix descriptors");
  }
  if ((descriptor & ~kKnownBits) != 0)
    Fail("unsupported base offset or reserved bits in a descriptor");
  warp.wgmma.history = (warp.wgmma.history + descriptor + warp.pc) * kHashMultiplier;
  return descriptor;
}

// The operand A of wgmma is four registers, or one that holds a descriptor.
Product WgmmaProduct(Warp& warp, Format format, const std::vector<Register>& a) {
  Row fragments[4];
  if (a.size() > 1) {
    ReadFragments(warp, a, fragments);
  } else {
    for (int j = 0; j < 4; ++j) {
      LoadDescribed(warp, fragments[j], ReadDescriptor(warp, a[0]), warp.index % 4 * 2 + j % 2,
                    j / 2);
    }
  }
  return {format, fragments};
}

WgmmaUse& FencedUse(const Warp& warp, Register operand) {
  WgmmaUse& use = warp.frame->uses[operand.row];
  if (use.written == warp.wgmma.fences) Fail("no wgmma.fence since an operand was written");
  return use;
}

// Marks the registers as in use by the group that is not yet committed.
void ClaimRegisters(const Warp& warp, const std::vector<Register>& a,
                    const std::vector<Register>& d) {
  const uint32_t group = warp.wgmma.committed + 1;
  if (a.size() > 1) {
    for (const Register input : a) FencedUse(warp, input).input_of = group;
  }
  for (const Register result : d) FencedUse(warp, result).result_of = group;
}

// The result is computed at once, but CheckWgmmaRegisters() bars its use until the wait.
Action Wgmma(Decoder& decoder) {
  const std::vector<Register> d = decoder.Outputs(0);
  if (!decoder.Take(Concat("m64n", 2 * d.size(), "k32"))) Fail("wgmma with this shape");
  decoder.instruction().is_wgmma = true;
  const Format format = TakeFormat(decoder, 2);
  const std::vector<Register> a = decoder.Inputs(1);
  const Register b = decoder.Input(2);
  const Register accumulates = decoder.Input(3);
  return [=](Warp& warp) {
    if (!GatherWholeWarp(warp)) return;
    const uint32_t last_of_group = warp.index | 3;
    if ((last_of_group + 1) * kWarpSize > warp.block.launch.threads()) {
      Fail("wgmma needs a whole warpgroup");
    }
    const Product product = WgmmaProduct(warp, format, a);
    const uint64_t descriptor = ReadDescriptor(warp, b);
    for (size_t j = 0; j < d.size(); j += 4) {
      Row right[2];
      for (const int step : {0, 1}) LoadDescribed(warp, right[step], descriptor, j / 4, step);
      const Register* c = warp.Get<bool>(accumulates, 0) ? &d[j] : nullptr;
      product.Accumulate(warp, &d[j], right, c);
    }
    InjectFault(warp, d[0]);
    ClaimRegisters(warp, a, d);
  };
}

void WgmmaFence(Warp& warp) {
  if (GatherWholeWarp(warp)) ++warp.wgmma.fences;
}

void WgmmaCommit(Warp& warp) {
  if (GatherWholeWarp(warp)) ++warp.wgmma.committed;
}

Action WgmmaWait(const Decoder& decoder) {
  const uint32_t may_remain = decoder.Literal(0);
  return [may_remain](Warp& warp) {
    if (GatherWholeWarp(warp) && warp.wgmma.committed > warp.wgmma.complete + may_remain) {
      warp.wgmma.complete = warp.wgmma.committed - may_remain;
    }
  };
}

}  // namespace

// Copies pass the state on instead of failing: nvcc inserts them freely and ptxas removes them.
void CheckWgmmaRegisters(const Warp& warp, const Instruction& instruction) {
  std::vector<WgmmaUse>& uses = warp.frame->uses;
  if (instruction.is_copy) {
    const WgmmaUse source = uses[instruction.rows_read[0]];
    uses[instruction.rows_written[0]] = {.written = source.written, .result_of = source.result_of};
    return;
  }
  for (const uint32_t row : instruction.rows_read) {
    if (uses[row].result_of > warp.wgmma.complete) {
      Fail("a wgmma result is read before wgmma.wait_group");
    }
  }
  if (instruction.is_wgmma) return;
  for (const uint32_t row : instruction.rows_written) {
    if (std::max(uses[row].result_of, uses[row].input_of) > warp.wgmma.complete) {
      Fail("a wgmma operand is overwritten before wgmma.wait_group");
    }
    uses[row].written = warp.wgmma.fences;
  }
}

Action DecodeTensor(Decoder& decoder) {
  decoder.Ignore({"sync", "aligned"});
  if (decoder.Is("mma")) return Mma(decoder);
  if (decoder.Is("ldmatrix")) return MoveMatrix(decoder, Access::kRead);
  if (decoder.Is("stmatrix")) return MoveMatrix(decoder, Access::kWrite);
  if (!decoder.Is("wgmma", "setmaxnreg")) return {};
  const Name target = decoder.program().module.target;
  if (target != "sm_90a") Fail(decoder.name(), " needs sm_90a, not ", target);
  if (decoder.Is("setmaxnreg")) {
    decoder.Ignore({"inc", "dec", "u32"});
    return DoNothing;
  }
  decoder.code().uses_wgmma = true;
  if (decoder.Take("mma_async")) return Wgmma(decoder);
  if (decoder.Take("fence")) return WgmmaFence;
  if (decoder.Take("commit_group")) return WgmmaCommit;
  if (decoder.Take("wait_group")) return WgmmaWait(decoder);
  return {};
}

}  // namespace ptxsim
