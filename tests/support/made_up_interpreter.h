#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/made_up_process.h"

namespace ptop {

// A process with one thread, whose only native frame is the interpreter's loop, from 0x1000 to 0x1100.
class MadeUpInterpreter {
 public:
  static constexpr size_t kBytes = 0x4000;

  // The functions of one sample, or why there are none.
  std::vector<std::string> Sample();

  MadeUpProcess process;
  std::function<void()> after_copy;

 protected:
  MadeUpInterpreter(const RuntimeKind& kind, Arch arch);

  uint64_t Allocate(size_t bytes);
  void PutWord(uint64_t address, uint64_t word) { process.Put(address, word); }
  void PutText(uint64_t address, std::string_view text);
  uint64_t Variable(const std::string& name, uint64_t value, size_t bytes = 8);
  void PutInThreadLocal(uint64_t value);

 private:
  const RuntimeKind& kind_;
  uint64_t free_ = MadeUpProcess::kStart + 0x1000;
  uint64_t thread_pointer_ = 0;
};

inline MadeUpInterpreter::MadeUpInterpreter(const RuntimeKind& kind, Arch arch) : kind_(kind) {
  process.bytes.resize(kBytes);
  process.architecture = arch;
  process.walked = {{{.pc = 0x1010}, true}};
  // As glibc lays out a thread.
  thread_pointer_ = MadeUpProcess::kStart + 0x800;
  if (arch == Arch::kX86_64) {
    process.pthread_anchor = thread_pointer_ + 736;
    for (const int self : {0, 16}) PutWord(thread_pointer_ + self, thread_pointer_);
  } else {
    process.pthread_anchor = thread_pointer_ - 1632;
    const uint64_t table = Allocate(32);
    PutWord(thread_pointer_, table);
    PutWord(table + 16, thread_pointer_ + 16);
  }
  PutWord(process.pthread_anchor, process.pthread_anchor);
}

inline std::vector<std::string> MadeUpInterpreter::Sample() {
  StatusOr<std::unique_ptr<Runtime>> runtime = kind_.make(process, process);
  if (!runtime.ok()) return {MessageOf(runtime.status())};
  const StatusOr<bool> started = (*runtime)->Start();
  if (!started.ok()) return {MessageOf(started.status())};
  if (!*started) return {};
  (*runtime)->Revisit(process);
  process.Copy(thread_pointer_);
  if (after_copy) after_copy();
  for (WalkedFrame frame : process.walked) {
    FrameCursor caller;
    (*runtime)->Step(frame, {}, process.stack_dump, caller);
  }
  (*runtime)->Expand(process);
  return std::exchange(process.placed, {});
}

inline uint64_t MadeUpInterpreter::Allocate(size_t bytes) {
  return std::exchange(free_, free_ + (bytes + 7) / 8 * 8);
}

inline void MadeUpInterpreter::PutText(uint64_t address, std::string_view text) {
  process.bytes.replace(address - MadeUpProcess::kStart, text.size(), text);
}

inline uint64_t MadeUpInterpreter::Variable(const std::string& name, uint64_t value, size_t bytes) {
  const uint64_t address = Allocate(bytes);
  PutWord(address, value);
  process.symbols[name] = {address, bytes};
  return address;
}

inline void MadeUpInterpreter::PutInThreadLocal(uint64_t value) {
  PutWord(process.architecture == Arch::kX86_64 ? thread_pointer_ - 40 : thread_pointer_ + 24, value);
}

}  // namespace ptop
