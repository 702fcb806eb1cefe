// Runs a test once on each CPU engine, real and emulated.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "kernels/cpu/cpu_engine.h"
#include "tests/support/instruction_sets.h"

namespace bireme::test {

// An engine that this machine lacks is skipped by name.
class EngineTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    isa_ = FindInstructionSet(GetParam());
    if (isa_ == nullptr) GTEST_SKIP() << "this CPU cannot run " << GetParam();
    engine_ = std::make_unique<cpu::CpuEngine>(GetParam(), *isa_);
  }

  const cpu::InstructionSet& isa() const { return *isa_; }
  const Engine& engine() const { return *engine_; }

 private:
  const cpu::InstructionSet* isa_ = nullptr;
  std::unique_ptr<Engine> engine_;
};

}  // namespace bireme::test

#define BIREME_ON_EVERY_ENGINE(suite)                                                           \
  INSTANTIATE_TEST_SUITE_P(                                                                     \
      On, suite, testing::Values("ifma", "avx2", "portable", "ifma_emulated", "avx2_emulated"), \
      [](const auto& test) { return test.param; })
