#include "service/keys/weak_numbers.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

namespace bireme {
namespace {

// The elliptic-curve method has found primes of 274 bits. Five primes in 2048 bits have 409 each.
constexpr size_t kLeastPrimeBits = 400;
// FIPS 186-5, A.1.3, wants two primes to differ within this many leading bits.
constexpr size_t kLeadingBits = 100;
constexpr Word kLargestMultiple = 16;
constexpr Word kSmallPrimeBound = 1 << 16;
// A CRT exponent is found in about the square root of its size.
constexpr size_t kLeastExponentBits = 224;

const std::vector<Word>& SmallOddPrimes() {
  static const std::vector<Word> kPrimes = [] {
    std::vector<Word> primes;
    std::vector<bool> composite(kSmallPrimeBound);
    for (Word i = 3; i < kSmallPrimeBound; i += 2) {
      if (composite[i]) continue;
      primes.push_back(i);
      for (Word multiple = i * i; multiple < kSmallPrimeBound; multiple += i) {
        composite[multiple] = true;
      }
    }
    return primes;
  }();
  return kPrimes;
}

// Whether |x - y| < 2^bits. Requires: equal lengths.
Choice AreWithin(const Nat& x, const Nat& y, size_t bits) {
  const auto first_exceeds_by_little = [bits](Nat first, const Nat& second) {
    const Choice borrow = SubtractIf(Choice::True(), first.words(), second);
    Word high = WordAt(first, bits / kWordBits) >> (bits % kWordBits);
    for (size_t i = bits / kWordBits + 1; i < first.words().size(); ++i) high |= first.words()[i];
    return IsZero(high) & !borrow;
  };
  return first_exceeds_by_little(x, y) | first_exceeds_by_little(y, x);
}

// Fermat's method finds primes that lie close together, and Lehman's those whose small multiples
// do. Coppersmith's finds those that end alike.
Choice AreRelated(const Nat& p, const Nat& q) {
  const size_t bits = std::max(p.bits(), q.bits());
  const auto multiples_of = [bits](const Nat& prime) {
    std::vector<Nat> multiples = {Nat::Zero(bits + kWordBits)};
    while (multiples.size() <= kLargestMultiple) {
      multiples.push_back(multiples.back());
      AddIf(Choice::True(), multiples.back().words(), prime);
    }
    return multiples;
  };
  const std::vector<Nat> ps = multiples_of(p);
  const std::vector<Nat> qs = multiples_of(q);
  Choice related = Equal(p.words().first(2), q.words().first(2));
  for (Word a = 1; a <= kLargestMultiple; ++a) {
    for (Word b = 1; b <= kLargestMultiple; ++b) {
      if (std::gcd(a, b) == 1) related |= AreWithin(ps[a], qs[b], bits - kLeadingBits);
    }
  }
  return related;
}

// Such as 2^1023 + 1155. Coppersmith's method finds a prime of which half can be guessed.
Choice HasPattern(ConstWords prime) {
  Word repeats = 0;
  for (size_t i = 1; i < prime.size(); ++i) repeats += Equal(prime[i], prime[i - 1]).mask() & 1;
  return !LessThan(repeats, prime.size() / 2 - 1);
}

// Requires: x > 0.
Nat OddPart(Nat x) {
  const Words words = x.words();
  for (size_t step = 0; step < x.bits(); ++step) {
    const Choice even = IsZero(words[0] & 1);
    for (size_t i = 0; i < words.size(); ++i) {
      words[i] = Select(even, words[i] >> 1 | WordAt(words, i + 1) << (kWordBits - 1), words[i]);
    }
  }
  return x;
}

// Whether x has only small prime factors. Pollard's method finds a prime p if p - 1 is so, and
// Williams's if p + 1 is. The odd part m of x then divides a power of the small primes' product,
// which is computed modulo m by Montgomery's method: its powers of 2 do not matter.
Choice IsSmooth(const Nat& x) {
  const size_t bits = kWordBits * (x.words().size() + 2);  // So that no sum below overflows.
  const Nat m = Nat::FromWords(OddPart(x), bits);
  Word inverse = m.words()[0];  // Of m modulo 2^3, and with each step to twice as many bits.
  for (int i = 0; i < 5; ++i) inverse *= 2 - m.words()[0] * inverse;

  Nat product = Nat::FromWords(Nat::FromWordVarTime(1), bits);  // Always below 2 m.
  Nat next = product;
  // Requires: the top bit of `factor` is clear.
  const auto multiply_by = [&](ConstWords factor) {
    const Words sum = next.words();
    std::ranges::fill(sum, 0);
    for (const Word word : factor) {
      AddProduct(sum, product, word);
      AddProduct(sum, m, (0 - inverse) * sum[0]);
      std::ranges::copy(sum.subspan(1), sum.begin());
      sum.back() = 0;
    }
    std::swap(product, next);
  };
  Word several = 1;
  for (const Word prime : SmallOddPrimes()) {
    several *= prime;
    if (several >> 47 == 0 && prime != SmallOddPrimes().back()) continue;
    multiply_by(ConstWords(&several, 1));
    several = 1;
  }
  for (size_t power = 1; power < x.bits(); power *= 2) multiply_by(product);
  return Equal(product, m) | Equal(product, Nat::Zero(bits));
}

Choice HasSmoothNeighbour(const Nat& prime) {
  Nat above = Nat::FromWords(prime, prime.bits() + 1);
  AddIf(Choice::True(), above.words(), Nat::FromWordVarTime(1));
  return IsSmooth(prime - 1) | IsSmooth(above);
}

// Whether it is a small number, or the negative of one.
Choice HasShortExponent(const Factor& factor) {
  const Nat exponent = Nat::FromWords(factor.exponent, factor.prime.bits());
  return AreWithin(exponent, Nat::Zero(exponent.bits()), kLeastExponentBits) |
         AreWithin(exponent, factor.prime, kLeastExponentBits);
}

// Empty if there is none. Each verdict is public: it is the same for every key that is used.
std::string WeaknessOf(const Factors& factors) {
  const std::vector<Factor>& list = factors.list;
  for (const Factor& factor : list) {
    if (factor.prime.bits() >= kLeastPrimeBits) continue;
    return Concat("has a prime of only ", factor.prime.bits(), " bits, which anyone can find");
  }
  for (size_t i = 0; i < list.size(); ++i) {
    const Nat& prime = list[i].prime;
    for (size_t j = 0; j < i; ++j) {
      if (Declassify(AreRelated(prime, list[j].prime))) {
        return "is weak: two of its primes are so close or so alike that anyone can find them";
      }
    }
    if (Declassify(HasPattern(prime))) {
      return "is weak: one of its primes has a pattern that anyone can guess";
    }
    if (Declassify(HasSmoothNeighbour(prime))) {
      return "is weak: one of its primes is next to a product of small ones, so anyone can find it";
    }
    if (Declassify(HasShortExponent(list[i]))) {
      return "is weak: one of its CRT exponents is so short that anyone can find it";
    }
  }
  if (!IsRocaModulusVarTime(factors.n)) return "";
  return "is weak: it was made by a chip with the ROCA flaw (CVE-2017-15361), and can be factored";
}

}  // namespace

// From 1984 bits up, such a modulus is a power of 65537 modulo each prime to 701.
bool IsRocaModulusVarTime(ConstWords n) {
  for (const Word prime : SmallOddPrimes()) {
    if (prime > 701) break;
    Word residue = 0;
    for (size_t i = n.size(); i-- > 0;) residue = (DoubleWord{residue} << kWordBits | n[i]) % prime;
    for (Word power = 1; power != residue;) {
      power = power * 65537 % prime;
      if (power == 1) return false;
    }
  }
  return true;
}

Status CheckForWeakNumbers(const Factors& factors, Weak weak) {
  const std::string weakness = weak == Weak::kAllow ? "" : WeaknessOf(factors);
  if (weakness.empty()) return {};
  return InvalidArgumentError("the key ", weakness,
                              "; make a new key with `bireme keygen`, or pass --allow-weak");
}

}  // namespace bireme
