#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"

namespace ptop {

// Feeds arbitrary bytes to one of ptop's parsers. It opens no path that the input names outside a scratch
// folder of its own, and does not use the network. Most take a first byte that chooses how to read the rest.
class FuzzTarget {
 public:
  virtual ~FuzzTarget() = default;

  // Inputs to start from. Run accepts each.
  virtual std::vector<std::string> Seeds() = 0;
  // Whether the parser accepted the input. Aborts if an answer is wrong.
  virtual bool Run(std::string_view input) = 0;
};

std::vector<std::string> FuzzTargetNames();
// Null for an unknown name.
std::unique_ptr<FuzzTarget> MakeFuzzTarget(std::string_view name);

std::unique_ptr<FuzzTarget> MakeRecordsTarget();
std::unique_ptr<FuzzTarget> MakePerfDataTarget();
std::unique_ptr<FuzzTarget> MakePprofTarget();
std::unique_ptr<FuzzTarget> MakeFoldedTarget();
std::unique_ptr<FuzzTarget> MakePerfScriptTarget();
std::unique_ptr<FuzzTarget> MakeJitTarget();
std::unique_ptr<FuzzTarget> MakeGoTableTarget();
std::unique_ptr<FuzzTarget> MakeArmIndexTarget();
std::unique_ptr<FuzzTarget> MakeDerivedRulesTarget();
std::unique_ptr<FuzzTarget> MakeElfTarget();
std::unique_ptr<FuzzTarget> MakeDemangleTarget();
std::unique_ptr<FuzzTarget> MakeSplitDwarfTarget();
std::unique_ptr<FuzzTarget> MakeSocketTarget();
std::unique_ptr<FuzzTarget> MakeHttpTarget();
std::unique_ptr<FuzzTarget> MakeUnwinderTarget();
std::unique_ptr<FuzzTarget> MakeBlockedThreadTarget();
std::unique_ptr<FuzzTarget> MakeCPythonTarget();
std::unique_ptr<FuzzTarget> MakeHotSpotTarget();
std::unique_ptr<FuzzTarget> MakePerlTarget();
std::unique_ptr<FuzzTarget> MakePhpTarget();
std::unique_ptr<FuzzTarget> MakeRubyTarget();
std::unique_ptr<FuzzTarget> MakeV8Target();

// Aborts unless it holds.
void Require(bool holds, std::string_view claim);

// Takes the first byte off the input.
uint8_t TakeSwitches(std::string_view& input);
std::string WithSwitches(unsigned switches, std::string_view rest);

// For two bits of the switches to choose from.
inline constexpr std::array kFuzzedArchs = {Arch::kX86_64, Arch::kAarch64, Arch::kI386, Arch::kArm};

}  // namespace ptop
