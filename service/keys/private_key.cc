#include "service/keys/private_key.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "service/keys/certificates.h"
#include "service/keys/weak_numbers.h"

namespace bireme {
namespace {

Nat PublicNat(ByteView bytes) {
  return Nat::FromBytes(bytes, 8 * (bytes.size() - 1) + std::bit_width(bytes.front()));
}

// Whether the stored exponents and coefficients are those of RFC 8017, if there are any.
Choice CrtValuesAgree(const StoredNumbers& stored, const std::vector<Factor>& list) {
  if (stored.exponents.empty() && stored.coefficients.empty()) return Choice::True();
  if (stored.exponents.size() != list.size() || stored.coefficients.size() + 1 != list.size()) {
    return Choice::False();
  }
  const Nat one = Nat::FromWordVarTime(1);
  Choice agree = Equal(stored.coefficients[0] * list[1].prime % list[0].prime, one);
  Nat product = one;
  for (size_t i = 0; i < list.size(); ++i) {
    agree &= Equal(stored.exponents[i], list[i].exponent);
    if (i >= 2) agree &= Equal(stored.coefficients[i - 1] * product % list[i].prime, one);
    product = product * list[i].prime;
  }
  return agree;
}

// A key in bireme's own form has a repeated prime or several exponents, and not both.
Status CheckOwnForm(const StoredNumbers& stored) {
  const std::vector<Word>& exponents = stored.public_exponents;
  if (exponents.empty() && stored.power == 1) return {};
  if (stored.primes.size() != 2 || exponents.empty() || stored.power < 1 ||
      stored.power >= kMaxPrimes || (stored.power > 1) == (exponents.size() > 1) ||
      exponents.front() > kMaxPublicExponent) {
    return DamagedKeyError("its numbers are those of neither a multipower nor a batch key");
  }
  if (exponents.size() == 1) return {};
  const Status sound = CheckBatchExponents(exponents);
  return sound.ok() ? sound : DamagedKeyError(sound.message());
}

// Fails unless n is the product of the distinct primes, with the first to its power.
Status CheckProduct(Nat n, const StoredNumbers& stored) {
  Factors factors{.n = std::move(n)};
  for (const Nat& prime : stored.primes) factors.list.push_back({.prime = prime});
  if (stored.power == 1) return CrtBasis(factors).status();
  const Factors distinct{.n = ProductOfOthers(factors.list, SIZE_MAX), .list = factors.list};
  Nat product = distinct.n;
  for (size_t i = 1; i < stored.power; ++i) product = product * factors.list.front().prime;
  // Public: true of every usable key.
  if (!Declassify(Equal(product, factors.n))) {
    return InvalidArgumentError("its modulus is not the product of its primes");
  }
  return CrtBasis(distinct).status();
}

size_t ShortestPrimeBits(const Factors& factors) {
  size_t bits = SIZE_MAX;
  for (const Factor& factor : factors.list) bits = std::min(bits, factor.prime.bits());
  return bits;
}

// The length of the longest CRT exponent if all are short, and otherwise 0.
size_t ShortExponentBits(const Factors& factors) {
  if (factors.e.bits() <= kWordBits) return 0;
  Word length = 0;
  for (size_t i = 0; i < factors.n.bits(); ++i) {
    Word any = 0;
    for (const Factor& factor : factors.list) any |= factor.exponent.bit(i);
    length = Select(Choice::FromBit(any), i + 1, length);
  }
  const Choice full = LessThan(ShortestPrimeBits(factors), length + kShortByBits);
  // Public: a short length was chosen, and of a full one this tells only that it is full.
  return Declassify(Select(full, 0, length));
}

}  // namespace

Status DamagedKeyError(std::string_view what) {
  return InvalidArgumentError("the key is damaged: ", what, "; restore it from a backup");
}

Status CheckPrimeCount(size_t count) {
  if (count <= kMaxPrimes) return {};
  return InvalidArgumentError("the key has ", count, " primes but at most ", kMaxPrimes,
                              " are supported; make a new one with `bireme keygen`");
}

Result<PrivateKey> PrivateKey::Validate(PublicKey public_key, const StoredNumbers& stored,
                                        Weak weak) {
  const size_t bits = public_key.bits;
  BIREME_RETURN_IF_ERROR(CheckKeyBits(bits, weak));
  BIREME_RETURN_IF_ERROR(CheckPrimeCount(stored.primes.size()));
  // Lengths come first, so that a huge number in a file cannot take a huge time.
  const auto fit = [bits](const std::vector<Nat>& numbers) {
    return std::ranges::all_of(numbers, [bits](const Nat& x) { return x.bits() <= bits; });
  };
  if (stored.d.bits() > bits || !fit(stored.primes) || !fit(stored.coefficients)) {
    return DamagedKeyError("one of its numbers is longer than its modulus");
  }

  PrivateKey key;
  BIREME_RETURN_IF_ERROR(CheckOwnForm(stored));
  if (const Status sound = CheckProduct(PublicNat(public_key.n), stored); !sound.ok()) {
    return DamagedKeyError(sound.message());
  }
  BIREME_RETURN_IF_ERROR(stored.public_exponents.size() > 1
                             ? key.AddBatch(public_key, stored)
                             : key.AddMember(std::move(public_key), stored.d, stored));

  // Public: this tells of the program that wrote the file, not of the key.
  if (!Declassify(CrtValuesAgree(stored, key.factors().list))) {
    key.warnings_.emplace_back(
        "the CRT values in the file are wrong and were rebuilt from the primes; other programs "
        "may fail with this file");
  }
  key.FindShape(stored);
  const KeyShape& shape = key.shape_;
  BIREME_RETURN_IF_ERROR(shape.CheckPolicy(weak));
  BIREME_RETURN_IF_ERROR(CheckForWeakNumbers(key.factors(), weak));
  if (std::string reason = shape.ResearchReason(); !reason.empty()) {
    key.AddWarning(std::move(reason));
  }
  if (shape.primes > SafePrimeCount(bits)) {
    key.AddWarning(Concat("with ", shape.primes, " primes the key is weaker than ", bits,
                          " bits suggest; at most ", SafePrimeCount(bits), " are advised"));
  }
  return key;
}

Status PrivateKey::AddMember(PublicKey public_key, Nat d, const StoredNumbers& stored) {
  Factors factors{.n = PublicNat(public_key.n), .e = PublicNat(public_key.e)};
  const Nat& e = factors.e;
  if (e.bit(0) == 0 || e.bits() < 2 || !Declassify(LessThan(e, factors.n))) {  // Both public.
    return DamagedKeyError("its public exponent is not odd, at least 3 and below the modulus");
  }
  for (const Nat& prime : stored.primes) factors.list.push_back({.prime = prime});

  Choice inverts = Choice::True();
  for (Factor& factor : factors.list) {
    const Nat order = factor.prime - 1;
    factor.exponent = d % order;
    inverts &= Equal(factor.exponent * e % order, Nat::FromWordVarTime(1));
  }
  // Public: true of every usable key.
  if (!Declassify(inverts)) return DamagedKeyError("its two exponents do not belong together");
  public_keys_.push_back(std::move(public_key));
  ds_.push_back(std::move(d));
  numbers_.members.push_back(std::move(factors));
  return {};
}

Status PrivateKey::AddBatch(const PublicKey& public_key, const StoredNumbers& stored) {
  const Nat totient = (stored.primes[0] - 1) * (stored.primes[1] - 1);
  for (const Word e : stored.public_exponents) {
    Nat d = stored.d;
    for (const Word other : stored.public_exponents) {
      if (other != e) d = d * Nat::FromWordVarTime(other);
    }
    const SecretBytes bytes = Nat::FromWordVarTime(e).ToBytes(sizeof(Word));
    BIREME_ASSIGN_OR_RETURN(PublicKey member, PublicKey::FromNumbers(public_key.n, bytes));
    member.shares_modulus = true;
    BIREME_RETURN_IF_ERROR(AddMember(std::move(member), d % totient, stored));
  }
  return {};
}

void PrivateKey::FindShape(const StoredNumbers& stored) {
  numbers_.power = stored.power;
  const size_t exponent_bits = ShortExponentBits(factors());
  if (members() > 1) {
    numbers_.variant = Variant::kBatch;
  } else if (stored.power > 1) {
    numbers_.variant = Variant::kMultiPower;
  } else if (exponent_bits > 0) {
    numbers_.variant = stored.primes.size() == 2 ? Variant::kRebalanced : Variant::kRPrime;
    for (Factor& factor : numbers_.members.front().list) {
      factor.exponent = Nat::FromWords(factor.exponent, exponent_bits);
    }
  }
  shape_ = {.variant = numbers_.variant,
            .bits = public_key().bits,
            .primes = numbers_.prime_count(),
            .exponent_bits = exponent_bits};
  for (const Factors& member : numbers_.members) {
    if (member.e.bits() <= kWordBits) shape_.exponents.push_back(member.e.words()[0]);
  }
}

Result<PrivateKey> PrivateKey::WithExponent(Word e) const {
  const auto found = std::ranges::find(shape_.exponents, e);
  if (found == shape_.exponents.end()) {
    return NotFoundError("the key has no public exponent ", e, ", but ",
                         shape_.exponents.empty() ? "a long one" : ListOf(shape_.exponents),
                         "; change --exponent");
  }
  PrivateKey key = *this;
  if (members() == 1) return key;
  const auto member = static_cast<size_t>(found - shape_.exponents.begin());
  key.public_keys_ = {public_keys_[member]};
  key.ds_ = {ds_[member]};
  key.numbers_ = {.members = {numbers_.members[member]}};
  key.shape_ = {.bits = shape_.bits, .primes = shape_.primes, .exponents = {e}};
  if (member > 0) key.certificates_.clear();
  return key;
}

void PrivateKey::SetCertificates(std::span<const Bytes> candidates) {
  certificates_ = ChainFor(public_key(), candidates);
  if (certificates_.empty() && !candidates.empty()) {
    AddWarning(
        "no certificate in the file is for this key, so none is kept; add the key's own, or take "
        "the others out");
  }
}

}  // namespace bireme
