// Turns a statement into an Action. Each family of instructions has its own file.
#pragma once

#include "tests/gpu/ptxsim/src/machine.h"

namespace ptxsim {

// Decodes one function, and shows the Decode* functions one statement of it at a time.
class Decoder {
 public:
  Decoder(Program& program, Code& code) : program_(program), code_(code) {}

  // Fills in the code. An unsupported instruction becomes an error when a thread reaches it.
  void DecodeFunction();

  const Program& program() const { return program_; }
  Code& code() { return code_; }
  Instruction& instruction() { return *instruction_; }

  // The opcode without its modifiers.
  Name name() const { return statement_->opcode[0]; }
  template <class... Names>
  bool Is(Names... names) const {
    return ((name() == names) || ...);
  }

  // These consume modifiers. One that is left over makes the instruction unsupported.
  bool Take(Name modifier);
  // Returns the index of the choice that is present, or -1.
  int TakeOneOf(std::initializer_list<Name> choices);
  void Ignore(std::initializer_list<Name> modifiers);
  Type TakeType();
  Type TakeIntegerType();
  Space TakeSpace();

  // Operands, by their position k. The plural forms are for vectors and for pairs such as p|q.
  size_t operand_count() const { return statement_->arguments.size(); }
  const Argument& argument(size_t k) const { return statement_->arguments.at(k); }
  uint64_t Literal(size_t k) const;
  std::vector<Register> Inputs(size_t k) { return Registers(k, instruction_->rows_read); }
  std::vector<Register> Outputs(size_t k) { return Registers(k, instruction_->rows_written); }
  Register Input(size_t k) { return Inputs(k).at(0); }
  Register Output(size_t k) { return Outputs(k).at(0); }
  Address AddressAt(size_t k, Space space);

  Register Constant(uint64_t value);
  const Symbol& SymbolNamed(Name wanted) const;

 private:
  void DecodeStatement();
  const Symbol* Find(Name wanted) const;
  Register NewRegister(int bits);
  Register NewRegisterFor(const Term& term, const Symbol* symbol);
  Register Operand(const Term& term);
  std::vector<Register> Registers(size_t k, std::vector<uint32_t>& rows_used);

  Program& program_;
  Code& code_;
  const Statement* statement_ = nullptr;
  Instruction* instruction_ = nullptr;
  std::vector<Name> modifiers_;
  std::map<std::pair<const Symbol*, Name>, Register> registers_;
  std::map<uint64_t, Register> constants_;
};

// Each returns an empty Action for an instruction that it does not know.
Action DecodeArithmetic(Decoder& decoder);
Action DecodeAccess(Decoder& decoder);
Action DecodeAsync(Decoder& decoder);
Action DecodeCollective(Decoder& decoder);
Action DecodeControl(Decoder& decoder);
Action DecodeTensor(Decoder& decoder);

inline void DoNothing(Warp& /*warp*/) {}

// Widens the low bits of a value to 64, with the sign if the type has one.
inline uint64_t Extend(uint64_t value, Type type) {
  const int spare = 64 - type.bits;
  if (type.is_signed()) return static_cast<int64_t>(value << spare) >> spare;
  return value << spare >> spare;
}

}  // namespace ptxsim
