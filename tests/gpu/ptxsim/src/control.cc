// Branches, calls, exits, and the two library functions printf and assert.
#include <algorithm>
#include <cstring>

#include "tests/gpu/ptxsim/src/decode.h"

namespace ptxsim {
namespace {

template <class T>
T Load(Warp& warp, uint64_t address, int lane) {
  T value;
  std::memcpy(&value, warp.Memory(Space::kGeneric, address, sizeof(T), lane, Access::kRead),
              sizeof(T));
  return value;
}

std::string LoadString(Warp& warp, uint64_t address, int lane) {
  std::string text;
  while (const char c = Load<char>(warp, address++, lane)) text += c;
  return text;
}

// Loads the next of printf's values, each of which is aligned to its size.
template <class T>
T LoadNext(Warp& warp, uint64_t& values, int lane) {
  const uint64_t address = RoundUp(values, sizeof(T));
  values = address + sizeof(T);
  return Load<T>(warp, address, lane);
}

// Prints the next value by a specification such as "%08x".
void PrintNext(Warp& warp, int lane, const std::string& specification, uint64_t& values) {
  const char* format = specification.c_str();
  const char conversion = specification.back();
  if (conversion == 's') {
    std::printf(format, LoadString(warp, LoadNext<uint64_t>(warp, values, lane), lane).c_str());
  } else if (std::strchr("efgEG", conversion) != nullptr) {
    std::printf(format, LoadNext<double>(warp, values, lane));
  } else if (std::strchr("cdiouxXp", conversion) == nullptr) {
    Fail("unsupported printf format ", specification);
  } else if (specification.find_first_of("lzp") != std::string::npos) {
    std::printf(format, LoadNext<uint64_t>(warp, values, lane));
  } else {
    std::printf(format, LoadNext<uint32_t>(warp, values, lane));
  }
}

void Print(Warp& warp, int lane, const std::string& format, uint64_t values) {
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      std::putchar(format[i]);
    } else if (format[i + 1] == '%') {
      std::putchar('%');
      ++i;
    } else {
      const size_t end = format.find_first_not_of("0123456789.-+ #hlz", i + 1);
      const char conversion = format.at(end);
      PrintNext(warp, lane, format.substr(i, end - i) + conversion, values);
      i = end;
    }
  }
}

void CallLibrary(Warp& warp, int lane, Name name, const Symbols& arguments) {
  const auto number = [&](int k) {
    const Symbol& argument = *arguments.at(k);
    uint64_t value = 0;
    std::memcpy(&value, warp.OnStack(*warp.frame, argument, lane), argument.size);
    return value;
  };
  const auto text = [&](int k) { return LoadString(warp, number(k), lane); };
  if (name == "vprintf") {
    Print(warp, lane, text(0), number(1));
  } else if (name == "__assertfail") {
    Note(text(1), ":", number(2), ": device assertion failed: ", text(0));
    throw Trap{.from_assert = true};
  } else {
    Fail("unsupported external function ", name);
  }
}

// Copies a lane's arguments or results from one frame to another.
void Pass(Warp& warp, int lane, const Frame& from, const Symbols& sources, const Frame& to,
          const Symbols& targets) {
  for (size_t k = 0; k < targets.size(); ++k) {
    const Symbol& source = *sources.at(k);
    const Symbol& target = *targets[k];
    std::memcpy(warp.OnStack(to, target, lane), warp.OnStack(from, source, lane),
                std::min(source.size, target.size));
  }
}

// Returns the variables of operand k, or none if it is not a list in parentheses.
Symbols CallVariables(const Decoder& decoder, size_t k) {
  Symbols variables;
  if (k >= decoder.operand_count() || decoder.argument(k).bracket != '(') return variables;
  for (const Term& term : decoder.argument(k).terms) {
    variables.push_back(&decoder.SymbolNamed(term.name));
    if (variables.back()->space != Space::kLocal) Fail("a register argument");
  }
  return variables;
}

const Code& CodeAt(const Program& program, uint64_t address) {
  for (const auto& [name, code] : program.code) {
    if (ToAddress(&code) == address) return code;
  }
  Fail("call through a bad pointer");
}

Action Call(Decoder& decoder) {
  const size_t k = decoder.argument(0).bracket == '(' ? 1 : 0;  // Results come before the target.
  const Symbols results = CallVariables(decoder, 0);
  const Register target = decoder.Input(k);
  const Symbols arguments = CallVariables(decoder, k + 1);
  return [results, target, arguments, &program = decoder.program()](Warp& warp) {
    const Code* callee = nullptr;
    for (const int lane : Lanes(warp.active)) {
      const auto address = warp.Get<uint64_t>(target, lane);
      if (callee == nullptr || address != ToAddress(callee)) callee = &CodeAt(program, address);
      if (callee->function->body.empty()) {
        CallLibrary(warp, lane, callee->name, arguments);
        continue;
      }
      Frame* frame = warp.Enter(*callee);
      frame->results = results;
      Pass(warp, lane, *warp.frame, arguments, *frame, callee->function->parameters);
      if (warp.tracing) warp.Record(std::hash<Name>()(callee->name) + lane);
      warp.Jump(1U << lane, frame, 0);
    }
  };
}

void Exit(Warp& warp) {
  warp.RecordAtPc(warp.active);
  warp.Retire();
}

void Return(Warp& warp) {
  const Frame& frame = *warp.frame;
  if (frame.caller == nullptr) {
    Exit(warp);
    return;
  }
  warp.RecordAtPc(warp.active);
  for (const int lane : Lanes(warp.active)) {
    Pass(warp, lane, frame, frame.code->function->results, *frame.caller, frame.results);
  }
  warp.Jump(warp.active, frame.caller, frame.return_pc);
}

void TakeBranch(Warp& warp, uint32_t lanes, uint32_t target) {
  warp.RecordAtPc(lanes);
  warp.Record(target);
  warp.Jump(lanes, warp.frame, target);
}

const Symbol& Label(const Decoder& decoder, size_t k) {
  return decoder.SymbolNamed(decoder.argument(k).terms.at(0).name);
}

Action Branch(const Decoder& decoder) {
  return [target = Label(decoder, 0).place](Warp& warp) { TakeBranch(warp, warp.active, target); };
}

Action IndexedBranch(Decoder& decoder) {
  std::vector<uint32_t> targets;
  for (const Term& term : Label(decoder, 1).values) {
    targets.push_back(decoder.SymbolNamed(term.name).place);
  }
  return [targets, index = decoder.Input(0)](Warp& warp) {
    for (const int lane : Lanes(warp.active)) {
      TakeBranch(warp, 1U << lane, targets.at(warp.Get<uint32_t>(index, lane)));
    }
  };
}

}  // namespace

Action DecodeControl(Decoder& decoder) {
  decoder.Take("uni");
  if (decoder.Is("bra")) return Branch(decoder);
  if (decoder.Is("brx") && decoder.Take("idx")) return IndexedBranch(decoder);
  if (decoder.Is("call")) return Call(decoder);
  if (decoder.Is("ret")) return Return;
  if (decoder.Is("exit")) return Exit;
  if (decoder.Is("trap")) return [](Warp&) { throw Trap{.from_assert = false}; };
  if (decoder.Is("nanosleep") && decoder.Take("u32")) return &Warp::Yield;
  // Launches never overlap here, so a dependent launch has nothing to wait for.
  if (decoder.Is("griddepcontrol") && decoder.TakeOneOf({"wait", "launch_dependents"}) >= 0) {
    return DoNothing;
  }
  return {};
}

}  // namespace ptxsim
