// One register of every thread of a block, which the emulator runs in step.
#pragma once

#include <array>
#include <cstdint>

namespace bireme::gpu {

// Collects the bits that +, * and << lose. No bound of docs/rns.md can fail while this stays zero.
// Nothing branches on it until a kernel ends, so the emulator is constant time too.
inline thread_local uint64_t lost_bits = 0;

// It does not convert to bool or to an index, so a kernel cannot branch on a thread's value.
template <class T, int N>
struct Lanes {
  Lanes() = default;
  Lanes(T x) { lane.fill(x); }

  // Lane l gets f(l).
  template <class F>
  static Lanes From(F f) {
    Lanes x;
    for (int l = 0; l < N; ++l) x.lane[l] = static_cast<T>(f(l));
    return x;
  }

  T operator[](int l) const { return lane[l]; }

  friend Lanes operator+(const Lanes& x, const Lanes& y) {
    T carries = 0;
    const Lanes sum = From([&](int l) {
      const T each = x[l] + y[l];
      carries |= (x[l] & y[l]) | ((x[l] | y[l]) & ~each);
      return each;
    });
    lost_bits |= carries >> (kBits - 1);
    return sum;
  }

  friend Lanes operator*(const Lanes& x, const Lanes& y) {
    static_assert(kBits == 32);
    uint64_t all = 0;
    const Lanes product = From([&](int l) {
      all |= uint64_t{x[l]} * y[l];
      return x[l] * y[l];
    });
    lost_bits |= all >> kBits;
    return product;
  }

  friend Lanes operator<<(const Lanes& x, int count) {
    T all = 0;
    for (const T each : x.lane) all |= each;
    lost_bits |= all & ~(~T{0} >> count);
    return From([&](int l) { return x[l] << count; });
  }

  friend Lanes operator>>(const Lanes& x, int count) {
    return From([&](int l) { return x[l] >> count; });
  }
  friend Lanes operator&(const Lanes& x, const Lanes& y) {
    return From([&](int l) { return x[l] & y[l]; });
  }
  friend Lanes operator^(const Lanes& x, const Lanes& y) {
    return From([&](int l) { return x[l] ^ y[l]; });
  }

  static constexpr int kBits = 8 * sizeof(T);
  std::array<T, N> lane;
};

}  // namespace bireme::gpu
