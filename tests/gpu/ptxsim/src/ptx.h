// The syntax tree of a PTX module. All views point into the module's text.
#pragma once

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tests/gpu/ptxsim/src/base.h"

namespace ptxsim {

using Name = std::string_view;

enum class Space : uint8_t { kGeneric, kGlobal, kConst, kShared, kLocal, kParam };

// Where the state spaces lie among generic addresses. A kernel's parameters have a buffer of their
// own; those of other functions lie on the stack.
constexpr uint64_t kSharedWindow = 0xF1ULL << 56;
constexpr uint64_t kLocalWindow = 0xF2ULL << 56;
constexpr uint64_t kParamWindow = 0xF3ULL << 56;

struct Type {
  bool is_valid() const { return kind != 0; }
  bool is_signed() const { return kind == 's'; }

  char kind = 0;  // b, u, s, f, or p for a predicate
  int bits = 0;
};

// The result is not valid if the name is not a type's.
Type TypeNamed(Name name);

// Stands for name + offset. A literal has no name.
struct Term {
  Name name;
  uint64_t offset = 0;
  bool negated = false;
};

struct Argument {
  char bracket = 0;  // One of { [ ( or none.
  std::vector<Term> terms;
};

struct Symbol {
  enum Kind : uint8_t { kRegister, kVariable, kLabel, kFunction };

  Kind kind = kVariable;
  Name name;
  Space space = Space::kGeneric;
  Type type;
  uint64_t size = 0;  // 0 for dynamic shared memory.
  uint64_t align = 1;
  uint64_t place = 0;        // An address, an offset in the stack frame, or a statement's index.
  std::vector<Term> values;  // A variable's initialiser, or the targets of an indexed branch.
};

using Symbols = std::vector<const Symbol*>;

struct Scope {
  const Scope* parent = nullptr;
  std::unordered_map<Name, Symbol> symbols;
};

struct Statement {
  Name text;
  std::vector<Name> opcode;  // Split at the dots.
  Term guard;
  std::vector<Argument> arguments;
  const Scope* scope = nullptr;
  uint64_t file = 0;  // 0 without -lineinfo, as is the line.
  uint64_t line = 0;
};

struct Function {
  bool is_kernel = false;
  Symbols parameters;
  Symbols results;
  std::deque<Scope> scopes;
  std::vector<Statement> body;  // Empty if the function is only declared.
  uint64_t parameter_bytes = 0;
  uint64_t stack_bytes = 0;
  uint64_t max_threads = 1024;
  uint64_t required_threads = 0;
};

struct Module {
  explicit Module(Name text);

  Name target;
  Scope globals;
  std::map<Name, Function> functions;
  std::map<uint64_t, Name> files;
};

}  // namespace ptxsim
