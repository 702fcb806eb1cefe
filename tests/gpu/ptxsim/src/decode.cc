// Loads a module on a device: places its variables and resolves the operands of its code.
#include "tests/gpu/ptxsim/src/decode.h"

#include <algorithm>
#include <cstring>

namespace ptxsim {
namespace {

// Returns an empty function unless the name is that of a special register with three axes.
LaneValue AxisRegister(Name name, int axis) {
  if (name == "%ntid")
    return [axis](const Warp& warp, int) { return warp.block.launch.block[axis]; };
  if (name == "%ctaid") return [axis](const Warp& warp, int) { return warp.block.index[axis]; };
  if (name == "%nctaid")
    return [axis](const Warp& warp, int) { return warp.block.launch.grid[axis]; };
  if (name != "%tid") return {};
  return [axis](const Warp& warp, int lane) {
    uint32_t rank = kWarpSize * warp.index + lane;
    for (int i = 0; i < axis; ++i) rank /= warp.block.launch.block[i];
    return rank % warp.block.launch.block[axis];
  };
}

LaneValue SpecialRegister(Name name) {
  if (name.size() > 2 && (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z"))) {
    const int axis = name.back() - 'x';
    name.remove_suffix(2);
    if (LaneValue value = AxisRegister(name, axis)) return value;
  }
  if (name == "%laneid") return [](const Warp&, int lane) { return lane; };
  if (name == "%warpid") return [](const Warp& warp, int) { return warp.index; };
  if (name == "%smid") {
    return [](const Warp& warp, int) { return warp.block.index[0] % GetOptions().gpu.sms; };
  }
  if (name == "%nsmid") return [](const Warp&, int) { return GetOptions().gpu.sms; };
  if (name == "%lanemask_eq") return [](const Warp&, int lane) { return 1U << lane; };
  if (name == "%lanemask_lt") return [](const Warp&, int lane) { return ~(~0U << lane); };
  if (name == "%lanemask_le") return [](const Warp&, int lane) { return ~(~1U << lane); };
  if (name == "%lanemask_ge") return [](const Warp&, int lane) { return ~0U << lane; };
  if (name == "%lanemask_gt") return [](const Warp&, int lane) { return ~1U << lane; };
  if (name == "%dynamic_smem_size") {
    return [](const Warp& warp, int) { return warp.block.launch.dynamic_shared; };
  }
  // An access at this offset faults.
  if (name == "%reserved_smem_offset_1") return [](const Warp&, int) { return 0; };
  Fail("unknown name ", name);
}

// Gives addresses to a scope's functions and to its variables in global and constant memory, and
// lists those variables.
void PlaceSymbols(Scope& scope, Program& program, int device, Symbols& variables) {
  for (auto& [name, symbol] : scope.symbols) {
    if (symbol.kind == Symbol::kFunction) symbol.place = ToAddress(&program.code[name]);
    if (symbol.space != Space::kGlobal && symbol.space != Space::kConst) continue;
    const Buffer::Kind kind = symbol.space == Space::kConst ? Buffer::kConstant : Buffer::kVariable;
    symbol.place = Allocate(kind, device, std::max<uint64_t>(symbol.size, 1))->address;
    variables.push_back(&symbol);
  }
}

void Initialize(const Symbol& variable, const Scope& globals) {
  uint8_t* bytes = FindBuffer(variable.place)->bytes;
  std::memset(bytes, 0, variable.size);
  const uint64_t element_bytes = variable.type.bits / 8;
  for (size_t i = 0; i < variable.values.size() && i * element_bytes < variable.size; ++i) {
    const Term& term = variable.values[i];
    const uint64_t base = term.name.empty() ? 0 : globals.symbols.at(term.name).place;
    const uint64_t value = base + term.offset;
    std::memcpy(bytes + i * element_bytes, &value, std::min(element_bytes, sizeof value));
  }
}

}  // namespace

Program::Program(Name ptx, int device) : module(ptx) {
  Symbols variables;
  PlaceSymbols(module.globals, *this, device, variables);
  for (auto& [name, function] : module.functions) {
    for (Scope& scope : function.scopes) PlaceSymbols(scope, *this, device, variables);
    code[name].name = name;
    code[name].function = &function;
  }
  for (const Symbol* variable : variables) Initialize(*variable, module.globals);
  for (auto& [name, function_code] : code) Decoder(*this, function_code).DecodeFunction();
}

void Decoder::DecodeFunction() {
  code_.instructions.reserve(code_.function->body.size() + 1);
  for (const Statement& statement : code_.function->body) {
    statement_ = &statement;
    instruction_ = &code_.instructions.emplace_back();
    try {
      DecodeStatement();
    } catch (const std::exception& error) {
      instruction_->run = [why = std::string(error.what())](Warp&) {
        Fail("unsupported instruction (", why, ")");
      };
    }
  }
  code_.instructions.emplace_back().run = [](Warp&) { Fail("ran past the end of the function"); };
}

void Decoder::DecodeStatement() {
  modifiers_.assign(statement_->opcode.begin() + 1, statement_->opcode.end());
  if (!statement_->guard.name.empty()) instruction_->guard = Operand(statement_->guard);
  for (const auto family : {DecodeArithmetic, DecodeAccess, DecodeAsync, DecodeCollective,
                            DecodeControl, DecodeTensor}) {
    instruction_->run = family(*this);
    if (instruction_->run) break;
  }
  if (!instruction_->run) Fail(name());
  if (!modifiers_.empty()) Fail(name(), " with .", modifiers_[0]);
}

bool Decoder::Take(Name modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

int Decoder::TakeOneOf(std::initializer_list<Name> choices) {
  int index = 0;
  for (const Name choice : choices) {
    if (Take(choice)) return index;
    ++index;
  }
  return -1;
}

void Decoder::Ignore(std::initializer_list<Name> modifiers) {
  for (const Name modifier : modifiers) std::erase(modifiers_, modifier);
}

Type Decoder::TakeType() {
  for (const Name modifier : modifiers_) {
    const Type type = TypeNamed(modifier);
    if (!type.is_valid()) continue;
    Take(modifier);
    return type;
  }
  Fail(name(), " with this type");
}

Type Decoder::TakeIntegerType() {
  const Type type = TakeType();
  if (type.kind == 'f') Fail("floating-point ", name());
  if (type.bits > 64) Fail("128-bit ", name());
  return type;
}

Space Decoder::TakeSpace() {
  if (TakeOneOf({"shared", "shared::cta", "shared::cluster"}) >= 0) return Space::kShared;
  if (TakeOneOf({"param", "param::entry", "param::func"}) >= 0) return Space::kParam;
  if (Take("global")) return Space::kGlobal;
  if (Take("const")) return Space::kConst;
  if (Take("local")) return Space::kLocal;
  return Space::kGeneric;
}

uint64_t Decoder::Literal(size_t k) const {
  const Term& term = argument(k).terms.at(0);
  if (!term.name.empty()) Fail("operand ", k, " must be a number");
  return term.offset;
}

// A numbered register such as %r7 is found under its stem, %r.
const Symbol* Decoder::Find(Name wanted) const {
  const Name stem = wanted.substr(0, wanted.find_last_not_of("0123456789") + 1);
  for (const Scope* scope = statement_->scope; scope != nullptr; scope = scope->parent) {
    const auto& symbols = scope->symbols;
    if (const auto found = symbols.find(wanted); found != symbols.end()) return &found->second;
    const auto found = symbols.find(stem);
    if (found != symbols.end() && found->second.kind == Symbol::kRegister) return &found->second;
  }
  return nullptr;
}

const Symbol& Decoder::SymbolNamed(Name wanted) const {
  const Symbol* symbol = Find(wanted);
  if (symbol == nullptr) Fail("unknown name ", wanted);
  return *symbol;
}

Register Decoder::NewRegister(int bits) {
  const Register result = {.row = static_cast<uint32_t>(code_.initial_rows.size()),
                           .bits = static_cast<uint16_t>(bits)};
  for (int i = 0; i < bits; i += 32) code_.initial_rows.emplace_back().fill(kPoison);
  return result;
}

Register Decoder::Constant(uint64_t value) {
  Register& constant = constants_[value];
  if (!constant.exists()) {
    constant = NewRegister(64);
    code_.initial_rows[constant.row].fill(value);
    code_.initial_rows[constant.row + 1].fill(value >> 32);
  }
  return constant;
}

// Makes the rows for a register, for a special register (which has no symbol), or for the address
// of a shared or local variable.
Register Decoder::NewRegisterFor(const Term& term, const Symbol* symbol) {
  const bool is_register = symbol != nullptr && symbol->kind == Symbol::kRegister;
  const Register result = NewRegister(is_register ? symbol->type.bits : 64);
  const uint64_t offset = term.offset;
  if (is_register) return result;
  if (symbol == nullptr) {
    code_.computed_rows.emplace_back(result.row, SpecialRegister(term.name));
  } else if (symbol->space == Space::kShared) {
    code_.shared_variables.push_back(symbol);
    code_.computed_rows.emplace_back(result.row, [symbol, offset](const Warp& warp, int) {
      return warp.block.launch.shared.offsets.at(symbol) + offset;
    });
  } else {
    code_.computed_rows.emplace_back(result.row, [symbol, offset](const Warp& warp, int) {
      return kLocalWindow + warp.frame->stack_base + symbol->place + offset;
    });
  }
  return result;
}

Register Decoder::Operand(const Term& term) {
  if (term.name.empty()) return Constant(term.offset);
  if (term.name == "_") return NewRegister(64);
  const Symbol* symbol = Find(term.name);
  if (symbol != nullptr && symbol->kind == Symbol::kRegister) {
    if (term.offset != 0) Fail("a register with an offset");
  } else if (symbol != nullptr && symbol->space != Space::kShared &&
             symbol->space != Space::kLocal) {
    if (symbol->kind == Symbol::kFunction) code_.callees.insert(&program_.code.at(symbol->name));
    const uint64_t window = symbol->space == Space::kParam ? kParamWindow : 0;
    return Constant(window + symbol->place + term.offset);
  }
  Register result;
  if (term.offset != 0) {
    result = NewRegisterFor(term, symbol);
  } else {
    Register& known = registers_[{symbol, term.name}];
    if (!known.exists()) known = NewRegisterFor(term, symbol);
    result = known;
  }
  result.negated = term.negated;
  return result;
}

std::vector<Register> Decoder::Registers(size_t k, std::vector<uint32_t>& rows_used) {
  std::vector<Register> registers;
  for (const Term& term : argument(k).terms) {
    registers.push_back(Operand(term));
    rows_used.push_back(registers.back().row);
  }
  return registers;
}

Address Decoder::AddressAt(size_t k, Space space) {
  const Term& term = argument(k).terms.at(0);
  const Register base = Operand({.name = term.name});
  instruction_->rows_read.push_back(base.row);
  return {.space = space, .base = base, .offset = term.offset};
}

}  // namespace ptxsim
