// Turns PTX text into a syntax tree.
#include <algorithm>
#include <cctype>

#include "tests/gpu/ptxsim/src/ptx.h"

namespace ptxsim {
namespace {

bool IsSpace(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }
bool IsDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool IsInWord(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%';
}

// Returns 0 if the number has no prefix, or one that strtoull knows. Floats are written as bits.
int BaseOf(Name number) {
  if (number.size() <= 2 || number[0] != '0') return 0;
  const int prefix = std::tolower(number[1]);
  if (prefix == 'f' || prefix == 'd') return 16;
  return prefix == 'b' ? 2 : 0;
}

// Returns the empty name if the token opens nothing.
Name ClosingBracket(Name token) {
  if (token == "{") return "}";
  if (token == "[") return "]";
  if (token == "(") return ")";
  return "";
}

std::vector<Name> SplitAtDots(Name word) {
  std::vector<Name> parts;
  for (size_t dot = word.find('.'); dot != Name::npos; dot = word.find('.')) {
    parts.push_back(word.substr(0, dot));
    word.remove_prefix(dot + 1);
  }
  parts.push_back(word);
  return parts;
}

// Gives a local variable or a parameter its place on the stack or among a kernel's parameters.
void PlaceInFunction(Symbol& symbol, Function& owner, bool in_signature) {
  if (symbol.space != Space::kLocal && symbol.space != Space::kParam) return;
  const bool in_buffer = in_signature && owner.is_kernel;
  uint64_t& used = in_buffer ? owner.parameter_bytes : owner.stack_bytes;
  symbol.space = in_buffer ? Space::kParam : Space::kLocal;
  symbol.place = RoundUp(used, symbol.align);
  used = symbol.place + symbol.size;
}

// NOLINTBEGIN(misc-no-recursion): the grammar is recursive.
class Parser {
 public:
  Parser(Name text, Module& module) : text_(text), module_(module) { Next(); }

  void ParseModule() {
    while (!token_.empty()) {
      if (Accept(".visible") || Accept(".extern") || Accept(".weak")) continue;
      if (Accept(".target")) {
        module_.target = token_;
        SkipLine();
      } else if (Accept(".file")) {
        const uint64_t index = ParseNumber();
        module_.files[index] = token_.substr(1, token_.size() - 2);
        SkipLine();
      } else if (token_ == ".version" || token_ == ".address_size") {
        SkipLine();
      } else if (Accept(".section")) {
        SkipPast("}");
      } else if (Accept(".pragma")) {
        SkipPast(";");
      } else if (token_ == ".entry" || token_ == ".func") {
        ParseFunction();
      } else {
        ParseDeclaration(module_.globals, nullptr, /*in_signature=*/false);
        Expect(";");
      }
    }
  }

 private:
  char Peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  void MovePast(Name end) { at_ = std::min(text_.find(end, at_), text_.size()) + end.size(); }

  void MovePastSpaceAndComments() {
    while (true) {
      if (IsSpace(Peek())) {
        ++at_;
      } else if (Peek() == '/' && Peek(1) == '/') {
        MovePast("\n");
      } else if (Peek() == '/' && Peek(1) == '*') {
        MovePast("*/");
      } else {
        return;
      }
    }
  }

  void MovePastWord(bool with_dots) {
    while (true) {
      if (Peek() == ':' && Peek(1) == ':') {
        at_ += 2;
      } else if (IsInWord(Peek()) || (with_dots && Peek() == '.')) {
        ++at_;
      } else {
        return;
      }
    }
  }

  // Returns the current token and reads the next. An opcode keeps its dots; a directive does not.
  Name Next() {
    const Name previous = token_;
    MovePastSpaceAndComments();
    const size_t start = std::min(at_, text_.size());
    const char first = Peek();
    ++at_;
    if (first == '"') MovePast("\"");
    if (IsInWord(first) || first == '.') MovePastWord(/*with_dots=*/first != '.');
    token_ = text_.substr(start, at_ - start);
    return previous;
  }

  [[noreturn]] void Reject() const {
    const size_t start = text_.rfind('\n', at_ - 1) + 1;
    const Name line = text_.substr(start, text_.find('\n', at_) - start);
    Fail("unsupported PTX at '", token_, "' in: ", line);
  }

  bool Accept(Name token) {
    if (token_ != token) return false;
    Next();
    return true;
  }

  void Expect(Name token) {
    if (!Accept(token)) Reject();
  }

  void SkipLine() {
    MovePast("\n");
    Next();
  }

  void SkipPast(Name token) {
    while (!token_.empty()) {
      if (Next() == token) return;
    }
  }

  bool AtNumber() const { return !token_.empty() && IsDigit(token_[0]); }
  bool AtDirective() const { return token_.starts_with('.'); }

  uint64_t ParseNumber() {
    if (Accept("-")) return -ParseNumber();
    if (Accept("WARP_SZ")) return 32;
    if (!AtNumber()) Reject();
    const int base = BaseOf(token_);
    char* end = nullptr;
    const uint64_t value = std::strtoull(&token_[base != 0 ? 2 : 0], &end, base);
    if (*end == 'U') ++end;
    if (end != token_.data() + token_.size()) Reject();
    Next();
    return value;
  }

  Term ParseTerm() {
    Term term;
    term.negated = Accept("!");
    if (AtNumber() || token_ == "-" || token_ == "WARP_SZ") {
      term.offset = ParseNumber();
    } else {
      term.name = Next();
    }
    if (term.name == "generic" && Accept("(")) {
      term = ParseTerm();
      Expect(")");
    }
    while (Accept("+") || token_ == "-") term.offset += ParseNumber();
    return term;
  }

  std::vector<Term> ParseTerms(Name separator) {
    std::vector<Term> terms = {ParseTerm()};
    while (Accept(separator)) terms.push_back(ParseTerm());
    return terms;
  }

  Argument ParseArgument() {
    Argument argument;
    const Name close = ClosingBracket(token_);
    const bool bracketed = !close.empty();
    if (bracketed) argument.bracket = Next()[0];
    if (token_ != close) argument.terms = ParseTerms(bracketed ? "," : "|");
    if (bracketed) Expect(close);
    return argument;
  }

  // Returns what the names of a declaration have in common: space, type and alignment.
  Symbol ParseSpecifiers() {
    static const std::map<Name, Space> spaces = {
        {".global", Space::kGlobal}, {".const", Space::kConst}, {".shared", Space::kShared},
        {".local", Space::kLocal},   {".param", Space::kParam}, {".reg", Space::kGeneric}};
    if (!spaces.contains(token_)) Reject();
    Symbol common;
    common.kind = token_ == ".reg" ? Symbol::kRegister : Symbol::kVariable;
    common.space = spaces.at(Next());
    while (AtDirective()) {
      if (Accept(".align")) {
        common.align = ParseNumber();
      } else if (Accept(".ptr")) {
        while (AtDirective() || AtNumber()) Next();
      } else {
        common.type = TypeNamed(token_.substr(1));
        if (!common.type.is_valid()) Reject();
        Next();
      }
    }
    common.size = common.type.bits / 8;
    common.align = std::max(common.align, common.size);
    return common;
  }

  // Declares one or more names and returns the last. A global has no owner.
  const Symbol* ParseDeclaration(Scope& scope, Function* owner, bool in_signature) {
    const Symbol common = ParseSpecifiers();
    while (true) {
      const Name name = Next();
      Symbol& symbol = scope.symbols[name];
      symbol = common;
      symbol.name = name;
      if (Accept("<")) SkipPast(">");  // %r<9> is kept under the name %r.
      while (Accept("[")) {
        symbol.size *= token_ == "]" ? 0 : ParseNumber();
        Expect("]");
      }
      if (Accept("=")) symbol.values = ParseArgument().terms;
      if (owner != nullptr) PlaceInFunction(symbol, *owner, in_signature);
      if (in_signature || !Accept(",")) return &symbol;
    }
  }

  Symbols ParseSignature(Function& function) {
    Symbols symbols;
    if (!Accept("(")) return symbols;
    while (!Accept(")")) {
      symbols.push_back(ParseDeclaration(function.scopes[0], &function, /*in_signature=*/true));
      Accept(",");
    }
    return symbols;
  }

  void ParseLaunchBounds(Function& function) {
    while (AtDirective()) {
      if (token_ == ".maxntid" || token_ == ".reqntid") {
        const bool required = Next() == ".reqntid";
        function.max_threads = ParseNumber();
        while (Accept(",")) function.max_threads *= ParseNumber();
        if (required) function.required_threads = function.max_threads;
      } else if (Accept(".minnctapersm") || Accept(".maxnreg")) {
        ParseNumber();
      } else {
        Expect(".noreturn");
      }
    }
  }

  void ParseFunction() {
    Function function;
    function.is_kernel = Next() == ".entry";
    function.scopes.emplace_back().parent = &module_.globals;
    function.results = ParseSignature(function);
    const Name name = Next();
    function.parameters = ParseSignature(function);
    ParseLaunchBounds(function);
    if (!Accept(";")) {
      Expect("{");
      ParseBlock(function, function.scopes[0]);
    }
    Symbol& symbol = module_.globals.symbols[name];
    symbol.kind = Symbol::kFunction;
    symbol.name = name;
    if (module_.functions[name].body.empty()) module_.functions[name] = std::move(function);
  }

  void ParseBlock(Function& function, Scope& scope) {
    while (!Accept("}")) {
      if (Accept(";")) continue;
      if (Accept("{")) {
        Scope& inner = function.scopes.emplace_back();
        inner.parent = &scope;
        ParseBlock(function, inner);
      } else if (Accept(".loc")) {
        file_ = ParseNumber();
        line_ = std::strtoull(std::string(token_).c_str(), nullptr, 10);
        SkipLine();
      } else if (Accept(".pragma")) {
        SkipPast(";");
      } else if (AtDirective()) {
        ParseDeclaration(scope, &function, /*in_signature=*/false);
      } else {
        ParseLabelOrStatement(function, scope);
      }
    }
  }

  void ParseLabelOrStatement(Function& function, Scope& scope) {
    Statement statement;
    const char* start = token_.data();
    if (Accept("@")) statement.guard = ParseTerm();
    const Name word = Next();
    if (Accept(":")) {
      Symbol& label = scope.symbols[word];
      label.kind = Symbol::kLabel;
      label.place = function.body.size();
      if (Accept(".callprototype")) SkipPast(";");
      if (Accept(".branchtargets")) label.values = ParseTerms(",");
      return;
    }
    statement.opcode = SplitAtDots(word);
    while (AtDirective()) statement.opcode.push_back(Next().substr(1));
    if (token_ != ";") {
      statement.arguments.push_back(ParseArgument());
      while (Accept(",")) statement.arguments.push_back(ParseArgument());
    }
    statement.text = Name(start, token_.data() - start);
    statement.scope = &scope;
    statement.file = file_;
    statement.line = line_;
    Expect(";");
    function.body.push_back(std::move(statement));
  }

  Name text_;
  Name token_;
  Module& module_;
  size_t at_ = 0;  // Just past the token.
  uint64_t file_ = 0;
  uint64_t line_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Type TypeNamed(Name name) {
  if (name == "pred") return {.kind = 'p', .bits = 1};
  if (name.size() < 2 || Name("busf").find(name[0]) == Name::npos) return {};
  for (const int bits : {8, 16, 32, 64, 128}) {
    if (name.substr(1) == std::to_string(bits)) return {.kind = name[0], .bits = bits};
  }
  return {};
}

Module::Module(Name text) { Parser(text, *this).ParseModule(); }

}  // namespace ptxsim
