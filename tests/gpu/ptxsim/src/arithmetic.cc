// Integer instructions that stay within a lane. Signed overflow wraps, since the build has -fwrapv.
#include <algorithm>

#include "tests/gpu/ptxsim/src/decode.h"

namespace ptxsim {
namespace {

using Int128 = __int128;
using Uint128 = unsigned __int128;

template <class T>
constexpr uint32_t kBits = 8 * sizeof(T);

template <class T>
using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;

template <class Result, class... Sources, class F, size_t... k>
Action LanewiseOver(Decoder& decoder, F f, std::index_sequence<k...> /*sources*/) {
  const Register to = decoder.Output(0);
  const std::array from = {decoder.Input(k + 1)...};
  return [f, to, from](Warp& warp) {
    warp.Assign<Result>(to, [&](int lane) { return f(warp.Get<Sources>(from[k], lane)...); });
  };
}

// Operand 0 = f(operands 1, 2, ...), each taken as the type given for it.
template <class Result, class... Sources, class F>
Action Lanewise(Decoder& decoder, F f) {
  if (decoder.operand_count() != 1 + sizeof...(Sources)) {
    Fail(decoder.name(), " with ", decoder.operand_count(), " operands");
  }
  return LanewiseOver<Result, Sources...>(decoder, f, std::index_sequence_for<Sources...>{});
}

// Calls f with a value of the host's type that matches.
template <class F>
Action ByType(Type type, F f) {
  if (type.bits == 64) return type.is_signed() ? f(int64_t{}) : f(uint64_t{});
  if (type.bits == 32) return type.is_signed() ? f(int32_t{}) : f(uint32_t{});
  return type.is_signed() ? f(int16_t{}) : f(uint16_t{});
}

// The same, for operations whose low bits depend on neither the sign nor the high bits.
template <class F>
Action ByWidth(int bits, F f) {
  return bits == 64 ? f(uint64_t{}) : f(uint32_t{});
}

template <class F>
Action Binary(Decoder& decoder, F f) {
  return ByWidth(decoder.TakeIntegerType().bits,
                 [&]<class T>(T) { return Lanewise<T, T, T>(decoder, f); });
}

template <class F>
Action Logic(Decoder& decoder, F f) {
  return decoder.Take("pred") ? Lanewise<uint32_t, bool, bool>(decoder, f) : Binary(decoder, f);
}

template <class T>
T HighProduct(T a, T b) {
  if constexpr (sizeof(T) == 8) {
    return static_cast<Uint128>(a) * static_cast<Uint128>(b) >> 64;
  } else {
    return Wide<T>{a} * b >> kBits<T>;
  }
}

// One link of a carry chain: to = (a, or half of a * b) + (c or ~c) + carry.
//
// The flag is the carry of a + ~c + 1 after a subtraction, as in the code that ptxas generates.
// The PTX manual calls it the borrow; the two differ only if a chain mixes add and sub.
struct CarryLink {
  template <class T>
  void Run(Warp& warp) const {
    using Unsigned = std::make_unsigned_t<T>;
    const uint32_t first_carry = subtracts ? 1 : 0;
    for (const int lane : Lanes(warp.active)) {
      const T x = warp.Get<T>(a, lane);
      const T y = warp.Get<T>(b, lane);
      Unsigned left = x;
      if (multiplies) left = high_half ? HighProduct(x, y) : x * y;
      const auto right = warp.Get<Unsigned>(c, lane);
      const Uint128 sum = Uint128{left} + static_cast<Unsigned>(subtracts ? ~right : right) +
                          (carry_in ? warp.carry[lane] : first_carry);
      warp.Set(to, lane, static_cast<Unsigned>(sum));
      if (carry_out) warp.carry[lane] = sum >> kBits<T>;
    }
  }

  bool carry_in = false;
  bool carry_out = false;
  bool subtracts = false;
  bool multiplies = false;
  bool high_half = false;
  Register to;
  Register a;
  Register b;
  Register c;
};

Action CarryChain(Decoder& decoder, bool carry_out) {
  CarryLink link;
  link.carry_in = decoder.Is("addc", "subc", "madc");
  link.carry_out = carry_out;
  link.subtracts = decoder.Is("sub", "subc");
  link.multiplies = decoder.Is("mad", "madc");
  link.high_half = link.multiplies && decoder.TakeOneOf({"lo", "hi"}) == 1;
  const Type type = decoder.TakeIntegerType();
  link.to = decoder.Output(0);
  link.a = decoder.Input(1);
  link.b = decoder.Input(2);
  link.c = decoder.Input(link.multiplies ? 3 : 2);
  return ByType(type,
                [&]<class T>(T) -> Action { return [link](Warp& warp) { link.Run<T>(warp); }; });
}

// Decodes mul, or mad with its addend.
template <class Result, class T, class F>
Action MultiplyWith(Decoder& decoder, F product) {
  if (decoder.Is("mul")) return Lanewise<Result, T, T>(decoder, product);
  return Lanewise<Result, T, T, Result>(
      decoder, [product](T a, T b, Result c) { return product(a, b) + c; });
}

Action Multiply(Decoder& decoder) {
  constexpr int kHigh = 1;
  constexpr int kWide = 2;
  const int part = decoder.TakeOneOf({"lo", "hi", "wide"});
  return ByType(decoder.TakeIntegerType(), [&]<class T>(T) {
    using Double = std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>;
    if (part == kWide) {
      return MultiplyWith<Double, T>(decoder, [](T a, T b) { return Wide<T>{a} * b; });
    }
    if (part == kHigh) {
      return MultiplyWith<T, T>(decoder, [](T a, T b) { return HighProduct(a, b); });
    }
    return MultiplyWith<T, T>(decoder, [](T a, T b) { return a * b; });
  });
}

Action Multiply24(Decoder& decoder) {
  const Type type = {.kind = decoder.TakeType().kind, .bits = 24};
  const int shift = decoder.TakeOneOf({"lo", "hi"}) == 1 ? 16 : 0;
  const auto product = [=](uint32_t a, uint32_t b, uint32_t c = 0) {
    return (Extend(a, type) * Extend(b, type) >> shift) + c;
  };
  if (decoder.Is("mul24")) return Lanewise<uint32_t, uint32_t, uint32_t>(decoder, product);
  return Lanewise<uint32_t, uint32_t, uint32_t, uint32_t>(decoder, product);
}

Action DotProduct(Decoder& decoder) {
  const Type left = {.kind = decoder.TakeType().kind, .bits = decoder.Is("dp4a") ? 8 : 16};
  const Type right = {.kind = decoder.TakeType().kind, .bits = 8};
  const int skip = decoder.TakeOneOf({"lo", "hi"}) == 1 ? 16 : 0;
  const auto dot = [=](uint32_t a, uint32_t b, uint32_t sum) {
    for (int i = 0; i * left.bits < 32; ++i) {
      sum += Extend(a >> i * left.bits, left) * Extend(b >> (skip + 8 * i), right);
    }
    return sum;
  };
  return Lanewise<uint32_t, uint32_t, uint32_t, uint32_t>(decoder, dot);
}

uint64_t Quotient(uint64_t x, uint64_t y, Type type) {
  if (y == 0) return kPoison;
  if (!type.is_signed()) return x / y;
  return Int128{static_cast<int64_t>(x)} / static_cast<int64_t>(y);  // -2^63 / -1 must not trap.
}

// A GPU divides with a routine that has branches, so the operands belong in the trace.
Action Divide(Decoder& decoder) {
  const Type type = decoder.TakeIntegerType();
  const bool remainder = decoder.Is("rem");
  const Register to = decoder.Output(0);
  const Register a = decoder.Input(1);
  const Register b = decoder.Input(2);
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      const uint64_t x = Extend(warp.GetAnyWidth(a, lane), type);
      const uint64_t y = Extend(warp.GetAnyWidth(b, lane), type);
      warp.Record(x);
      warp.Record(y);
      const uint64_t quotient = Quotient(x, y, type);
      warp.Set(to, lane, remainder && y != 0 ? x - quotient * y : quotient);
    }
  };
}

// The one floating-point instruction. It starts nvcc's 128-bit division.
Action Reciprocal(Decoder& decoder) {
  return Lanewise<uint32_t, uint32_t>(
      decoder, [](uint32_t a) { return std::bit_cast<uint32_t>(1 / std::bit_cast<float>(a)); });
}

// A relation is the set of outcomes in which it holds.
constexpr uint32_t kLess = 1;
constexpr uint32_t kEqual = 2;
constexpr uint32_t kGreater = 4;

// Returns the mask of the lanes in which a and b are in the relation.
template <class T>
uint32_t LanesInRelation(const Warp& warp, Register a, Register b, uint32_t relation) {
  uint32_t mask = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const T x = warp.Get<T>(a, lane);
    const T y = warp.Get<T>(b, lane);
    const int outcome = static_cast<int>(x >= y) + static_cast<int>(x > y);
    mask |= (relation >> outcome & 1) << lane;
  }
  return mask;
}

// The joins are and, or, xor, in this order.
uint32_t Join(int join, uint32_t a, uint32_t b) {
  if (join == 1) return a | b;
  if (join == 2) return a ^ b;
  return a & b;
}

Action Compare(Decoder& decoder) {
  constexpr uint32_t kRelations[] = {
      kEqual, kLess | kGreater,                               // eq, ne
      kLess,  kLess | kEqual,   kGreater, kGreater | kEqual,  // lt, le, gt, ge
      kLess,  kLess | kEqual,   kGreater, kGreater | kEqual,  // lo, ls, hi, hs
  };
  const Type type = decoder.TakeIntegerType();
  const int which = decoder.TakeOneOf({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  const int join = decoder.TakeOneOf({"and", "or", "xor"});
  if (which < 0) return {};
  const uint32_t relation = kRelations[which];
  const std::vector<Register> to = decoder.Outputs(0);
  const Register a = decoder.Input(1);
  const Register b = decoder.Input(2);
  const Register c = join < 0 ? decoder.Constant(1) : decoder.Input(3);
  return ByType(type, [&]<class T>(T) -> Action {
    return [=](Warp& warp) {
      const uint32_t other = warp.Predicate(c);
      uint32_t mask = LanesInRelation<T>(warp, a, b, relation);
      for (const Register predicate : to) {
        const uint32_t joined = Join(join, mask, other);
        warp.Assign<uint32_t>(predicate, [&](int lane) { return joined >> lane & 1; });
        mask = ~mask;  // A second result is for the opposite relation.
      }
    };
  });
}

Action Select(Decoder& decoder) {
  return ByWidth(decoder.TakeType().bits, [&]<class T>(T) {
    return Lanewise<T, T, T, uint32_t>(
        decoder, [](T a, T b, uint32_t predicate) { return predicate != 0 ? a : b; });
  });
}

Action MinOrMax(Decoder& decoder) {
  return ByType(decoder.TakeIntegerType(), [&]<class T>(T) {
    if (decoder.Is("min"))
      return Lanewise<T, T, T>(decoder, [](T a, T b) { return a < b ? a : b; });
    return Lanewise<T, T, T>(decoder, [](T a, T b) { return a > b ? a : b; });
  });
}

// Decodes abs, or sad, which adds an absolute difference.
Action Absolute(Decoder& decoder) {
  return ByType(decoder.TakeIntegerType(), [&]<class T>(T) {
    if (decoder.Is("abs")) return Lanewise<T, T>(decoder, [](T a) { return a > 0 ? a : -a; });
    return Lanewise<T, T, T, T>(decoder, [](T a, T b, T c) { return c + (a < b ? b - a : a - b); });
  });
}

// Decodes not and neg.
Action Complement(Decoder& decoder) {
  if (decoder.Is("not") && decoder.Take("pred")) {
    return Lanewise<uint32_t, bool>(decoder, std::logical_not());
  }
  const uint32_t addend = decoder.Is("neg") ? 1 : 0;
  return ByWidth(decoder.TakeIntegerType().bits, [&]<class T>(T) {
    return Lanewise<T, T>(decoder, [addend](T a) { return ~a + addend; });
  });
}

Int128 Saturate(uint64_t value, Type from, Type to) {
  const Int128 top = ~uint64_t{0} >> (64 - to.bits + (to.is_signed() ? 1 : 0));
  const Int128 bottom = to.is_signed() ? ~top : 0;
  const uint64_t extended = Extend(value, from);
  const Int128 exact = from.is_signed() ? Int128{static_cast<int64_t>(extended)} : Int128{extended};
  return std::clamp(exact, bottom, top);
}

Action Convert(Decoder& decoder) {
  const Type to = decoder.TakeIntegerType();
  const Type from = decoder.TakeIntegerType();
  const bool saturates = decoder.Take("sat");
  return ByWidth(decoder.Output(0).bits, [&]<class To>(To) {
    return ByWidth(from.bits, [&]<class From>(From) {
      if (saturates)
        return Lanewise<To, From>(decoder, [=](From a) { return Saturate(a, from, to); });
      return Lanewise<To, From>(decoder, [=](From a) { return Extend(Extend(a, from), to); });
    });
  });
}

// The clock only moves forward, so that timed loops end.
Action ReadClock(Decoder& decoder) {
  return [to = decoder.Output(0)](Warp& warp) {
    warp.clock += 1000;
    for (const int lane : Lanes(warp.active)) warp.Set(to, lane, warp.clock);
  };
}

// Copies, packs or unpacks registers that fill their rows.
Action MoveRows(const std::vector<Register>& to, const std::vector<Register>& from, uint32_t rows) {
  const uint32_t per_target = rows / to.size();
  const uint32_t per_source = rows / from.size();
  return [=](Warp& warp) {
    for (uint32_t i = 0; i < rows; ++i) {
      warp.Write(to[i / per_target].row + i % per_target,
                 warp.rows[from[i / per_source].row + i % per_source]);
    }
  };
}

// The same where one side has registers narrower than a row.
Action MoveBits(const std::vector<Register>& to, const std::vector<Register>& from, int bits) {
  const Type source = {.kind = 'u', .bits = static_cast<int>(bits / from.size())};
  const size_t target_bits = bits / to.size();
  return [=](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      uint64_t value = 0;
      for (size_t i = 0; i < from.size(); ++i) {
        value |= Extend(warp.GetAnyWidth(from[i], lane), source) << i * source.bits;
      }
      for (size_t i = 0; i < to.size(); ++i) warp.Set(to[i], lane, value >> i * target_bits);
    }
  };
}

Action Move(Decoder& decoder) {
  const int bits = decoder.TakeType().bits;
  const Name source = decoder.argument(1).terms.at(0).name;
  if (source == "%clock" || source == "%clock64" || source == "%globaltimer") {
    return ReadClock(decoder);
  }
  const std::vector<Register> to = decoder.Outputs(0);
  const std::vector<Register> from = decoder.Inputs(1);
  decoder.instruction().is_copy = to.size() == from.size();
  if (bits / to.size() >= 32 && bits / from.size() >= 32) return MoveRows(to, from, bits / 32);
  return MoveBits(to, from, bits);
}

Action ShiftLeft(Decoder& decoder) {
  return ByWidth(decoder.TakeIntegerType().bits, [&]<class T>(T) {
    return Lanewise<T, T, uint32_t>(decoder,
                                    [](T a, uint32_t n) { return n < kBits<T> ? a << n : 0; });
  });
}

Action ShiftRight(Decoder& decoder) {
  return ByType(decoder.TakeIntegerType(), [&]<class T>(T) {
    return Lanewise<T, T, uint32_t>(
        decoder, [](T a, uint32_t n) { return n < kBits<T> ? a >> n : a >> (kBits<T> - 1) >> 1; });
  });
}

// Decodes shf and bmsk, whose counts either wrap or are clamped.
Action FunnelShiftOrMask(Decoder& decoder) {
  const bool clamps = decoder.TakeOneOf({"wrap", "clamp"}) == 1;
  const bool left = decoder.TakeOneOf({"r", "l"}) == 1;
  decoder.Take("b32");
  const auto limit = [clamps](uint32_t n) { return clamps ? std::min(n, 32U) : n & 31; };
  if (decoder.Is("bmsk")) {
    return Lanewise<uint32_t, uint32_t, uint32_t>(
        decoder, [=](uint32_t at, uint32_t n) { return ~(~0ULL << limit(n)) << limit(at); });
  }
  const auto shift = [=](uint32_t low, uint64_t high, uint32_t n) {
    const uint64_t both = high << 32 | low;
    return left ? both << limit(n) >> 32 : both >> limit(n);
  };
  return Lanewise<uint32_t, uint32_t, uint32_t, uint32_t>(decoder, shift);
}

template <class T>
T LowOnes(uint32_t count) {
  return count < kBits<T> ? ~(~T{0} << count) : ~T{0};
}

template <class T>
T ReverseBits(T a) {
  T reversed = 0;
  for (uint32_t i = 0; i < kBits<T>; ++i) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
}

// Returns the position of the highest bit that is not a sign, or its distance from the top.
template <class T>
uint32_t FindHighestBit(T a, bool is_signed, bool from_top) {
  const bool negative = is_signed && a >> (kBits<T> - 1) != 0;
  const uint32_t zeros = std::countl_zero(negative ? ~a : a);
  if (zeros == kBits<T>) return ~0U;
  return from_top ? zeros : kBits<T> - 1 - zeros;
}

template <class T>
T ExtractField(T a, uint32_t at, uint32_t length, bool is_signed) {
  const bool negative =
      is_signed && length != 0 && (a >> std::min(at + length - 1, kBits<T> - 1) & 1) != 0;
  const T mask = at < kBits<T> ? LowOnes<T>(std::min(length, kBits<T> - at)) : 0;
  return (a >> at % kBits<T> & mask) | (negative ? ~mask : 0);
}

template <class T>
T InsertField(T field, T base, uint32_t at, uint32_t length) {
  const T mask = at < kBits<T> ? LowOnes<T>(length) << at : 0;
  return (base & ~mask) | (field << at % kBits<T> & mask);
}

Action BitFields(Decoder& decoder) {
  const Type type = decoder.TakeIntegerType();
  const bool is_signed = type.is_signed();
  const bool from_top = decoder.Take("shiftamt");
  return ByWidth(type.bits, [&]<class T>(T) {
    if (decoder.Is("popc"))
      return Lanewise<uint32_t, T>(decoder, [](T a) { return std::popcount(a); });
    if (decoder.Is("clz"))
      return Lanewise<uint32_t, T>(decoder, [](T a) { return std::countl_zero(a); });
    if (decoder.Is("brev")) return Lanewise<T, T>(decoder, [](T a) { return ReverseBits(a); });
    if (decoder.Is("bfind")) {
      return Lanewise<uint32_t, T>(decoder,
                                   [=](T a) { return FindHighestBit(a, is_signed, from_top); });
    }
    if (decoder.Is("bfe")) {
      return Lanewise<T, T, uint8_t, uint8_t>(decoder, [=](T a, uint32_t at, uint32_t length) {
        return ExtractField(a, at, length, is_signed);
      });
    }
    return Lanewise<T, T, T, uint8_t, uint8_t>(decoder,
                                               [](T field, T base, uint32_t at, uint32_t length) {
                                                 return InsertField(field, base, at, length);
                                               });
  });
}

// Each four bits of the selector pick one of eight bytes, or that byte's sign.
Action PermuteBytes(Decoder& decoder) {
  const auto permute = [](uint32_t a, uint32_t b, uint32_t selector) {
    uint32_t result = 0;
    for (int i = 0; i < 4; ++i) {
      const uint32_t byte = ((selector & 4) != 0 ? b : a) >> 8 * (selector & 3) & 255;
      result |= ((selector & 8) != 0 ? (byte >> 7) * 255 : byte) << 8 * i;
      selector >>= 4;
    }
    return result;
  };
  return Lanewise<uint32_t, uint32_t, uint32_t, uint32_t>(decoder, permute);
}

// Decodes lop3, which applies a truth table to three operands.
Action TruthTable(Decoder& decoder) {
  const auto apply = [](uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    uint32_t result = 0;
    for (int i = 0; i < 8; ++i) {
      const uint32_t matches =
          ((i & 4) != 0 ? a : ~a) & ((i & 2) != 0 ? b : ~b) & ((i & 1) != 0 ? c : ~c);
      result |= -(table >> i & 1) & matches;
    }
    return result;
  };
  return Lanewise<uint32_t, uint32_t, uint32_t, uint32_t, uint32_t>(decoder, apply);
}

Action DecodeBitwise(Decoder& decoder) {
  if (decoder.Is("and")) return Logic(decoder, std::bit_and());
  if (decoder.Is("or")) return Logic(decoder, std::bit_or());
  if (decoder.Is("xor")) return Logic(decoder, std::bit_xor());
  if (decoder.Is("shl")) return ShiftLeft(decoder);
  if (decoder.Is("shr")) return ShiftRight(decoder);
  if (decoder.Is("shf", "bmsk")) return FunnelShiftOrMask(decoder);
  if (decoder.Is("popc", "clz", "brev", "bfind", "bfe", "bfi")) return BitFields(decoder);
  if (decoder.Is("prmt") && decoder.Take("b32")) return PermuteBytes(decoder);
  if (decoder.Is("lop3") && decoder.Take("b32")) return TruthTable(decoder);
  return {};
}

}  // namespace

Action DecodeArithmetic(Decoder& decoder) {
  if (decoder.Is("addc", "subc", "madc")) return CarryChain(decoder, decoder.Take("cc"));
  if (decoder.Is("add", "sub", "mad") && decoder.Take("cc")) {
    return CarryChain(decoder, /*carry_out=*/true);
  }
  if (decoder.Is("add")) return Binary(decoder, std::plus());
  if (decoder.Is("sub")) return Binary(decoder, std::minus());
  if (decoder.Is("mul", "mad")) return Multiply(decoder);
  if (decoder.Is("mul24", "mad24")) return Multiply24(decoder);
  if (decoder.Is("dp4a", "dp2a")) return DotProduct(decoder);
  if (decoder.Is("div", "rem")) return Divide(decoder);
  if (decoder.Is("rcp") && decoder.Take("approx") && decoder.Take("f32"))
    return Reciprocal(decoder);
  if (decoder.Is("setp")) return Compare(decoder);
  if (decoder.Is("selp")) return Select(decoder);
  if (decoder.Is("min", "max")) return MinOrMax(decoder);
  if (decoder.Is("abs", "sad")) return Absolute(decoder);
  if (decoder.Is("not", "neg")) return Complement(decoder);
  if (decoder.Is("cvt")) return Convert(decoder);
  if (decoder.Is("mov")) return Move(decoder);
  return DecodeBitwise(decoder);
}

}  // namespace ptxsim
