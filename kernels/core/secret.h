// Handling secrets: choices without branches, memory that is wiped, and the one way to publish.
//
// All code in bireme is constant time unless its name ends in VarTime: no branch and no address
// depends on a secret. Lengths are public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace bireme {

using Word = uint64_t;
inline constexpr size_t kWordBits = 64;

// Hides a value from the optimiser, so that a mask cannot become a branch.
inline Word Opaque(Word x) {
  asm("" : "+r"(x));
  return x;
}

// A secret truth value. It does not convert to bool: see Declassify.
class Choice {
 public:
  // Requires: bit is 0 or 1.
  static Choice FromBit(Word bit) { return Choice(Opaque(0 - bit)); }
  static Choice True() { return FromBit(1); }
  static Choice False() { return FromBit(0); }

  // All ones if true, zero if false.
  Word mask() const { return mask_; }

  Choice operator!() const { return Choice(~mask_); }
  Choice operator&(Choice other) const { return Choice(mask_ & other.mask_); }
  Choice operator|(Choice other) const { return Choice(mask_ | other.mask_); }
  Choice& operator&=(Choice other) { return *this = *this & other; }
  Choice& operator|=(Choice other) { return *this = *this | other; }

 private:
  explicit Choice(Word mask) : mask_(mask) {}
  Word mask_;
};

inline Choice IsZero(Word x) { return Choice::FromBit((~x & (x - 1)) >> (kWordBits - 1)); }
inline Choice Equal(Word a, Word b) { return IsZero(a ^ b); }
inline Choice LessThan(Word a, Word b) {
  return Choice::FromBit(((~a & b) | (~(a ^ b) & (a - b))) >> (kWordBits - 1));
}
inline Word Select(Choice choice, Word if_true, Word if_false) {
  return if_false ^ (choice.mask() & (if_true ^ if_false));
}

// Makes a value public. Every call has its reason beside it. The constant-time tests run under
// Valgrind with secrets marked as undefined, and these are where that mark is lifted.
bool Declassify(Choice choice);
Word Declassify(Word value);

// Zeroes memory in a way that the optimiser cannot remove.
void Wipe(void* data, size_t size);
template <class T>
void Wipe(std::span<T> values) {
  Wipe(values.data(), values.size_bytes());
}

// Zeroes the stack below the caller, where finished calls left their temporaries. On the CPU the
// deepest frame is a Montgomery product of 8192 bits on eight lanes, at 31 KiB.
void WipeStack(size_t bytes = size_t{48} << 10);

// Learns where the thread that made it keeps secrets, for as long as it lives. A thread has one at
// most.
class SecretObserver {
 public:
  // The calling thread's, or null.
  static SecretObserver* Current();

  SecretObserver();
  virtual ~SecretObserver();
  SecretObserver(const SecretObserver&) = delete;
  SecretObserver& operator=(const SecretObserver&) = delete;

  virtual void Allocated(void* data, size_t size) = 0;
  virtual void Freed(void* data) = 0;
};

// Wipes what it frees.
template <class T>
struct WipingAllocator {
  using value_type = T;
  WipingAllocator() = default;
  template <class U>
  WipingAllocator(const WipingAllocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    T* const data = std::allocator<T>().allocate(count);
    if (auto* observer = SecretObserver::Current()) observer->Allocated(data, count * sizeof(T));
    return data;
  }
  void deallocate(T* data, size_t count) {
    if (auto* observer = SecretObserver::Current()) observer->Freed(data);
    Wipe(data, count * sizeof(T));
    std::allocator<T>().deallocate(data, count);
  }
  bool operator==(const WipingAllocator&) const = default;
};

template <class T>
using SecretVector = std::vector<T, WipingAllocator<T>>;
using SecretBytes = SecretVector<uint8_t>;

}  // namespace bireme
