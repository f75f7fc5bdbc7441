#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/note.h"
#include "collector/modules/file_module.h"
#include "collector/modules/jit_module.h"
#include "collector/modules/kernel_module.h"

namespace ptop {

// Says why a hot module has no names or cuts stacks, and what to do. Each line follows from a
// counted reason, and asks for nothing that is already so. The lines hold no figures, so that each
// stays the same from one refresh to the next.
class Advice {
 public:
  Advice(uint64_t samples, bool live, bool downloads)
      : samples_(samples), live_(live), downloads_(downloads) {}

  void Consider(const FileModule& module);
  void Consider(const Process& process, const JitModule& module);
  void Consider(const KernelModule& module);
  // The weightiest first.
  std::vector<Note> Lines();

 private:
  bool IsHot(uint64_t samples) const;
  // Versions of one file have one line, and are hot together. The text is made only if there are samples.
  void Add(uint64_t samples, absl::FunctionRef<std::string()> text);
  std::string HowToGetDebugFile(const FileModule& module) const;
  std::string WhyNameless(const FileModule& module) const;
  std::string WhyStacksStop(const FileModule& module) const;
  std::string_view JitStacksRemedy(const Process& process, const JitModule& module) const;
  std::string JitNamesRemedy(const Process& process, const JitModule& module) const;

  uint64_t samples_;
  bool live_;
  bool downloads_;  // DEBUGINFOD_URLS is set.
  std::map<std::string, uint64_t> samples_by_line_;
};

}  // namespace ptop
