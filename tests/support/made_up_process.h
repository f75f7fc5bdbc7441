#pragma once

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "collector/runtimes/copy/list_reader.h"
#include "collector/runtimes/runtime.h"

namespace ptop {

// All that a runtime sees of a process and of one sample, for tests and fuzzers of any runtime. Its memory is
// one string, from kStart on, which also stands for the runtime's file.
class MadeUpProcess final : public RuntimeHost,
                            public RuntimeImage,
                            public RuntimeStack,
                            private ProcessMemory {
 public:
  static constexpr uint64_t kStart = 0x10000;

  template <typename Value>
  void Put(uint64_t address, const Value& value) {
    if (bytes.size() < address - kStart + sizeof value) bytes.resize(address - kStart + sizeof value);
    std::memcpy(&bytes[address - kStart], &value, sizeof value);
  }
  // Does what BPF would at a sample. `base` is the thread pointer or the frame pointer, as the plan needs.
  void Copy(uint64_t base) {
    CopyPlan plan = plan_;
    for (ListPlan& list : plan.lists) {
      if (list.base == kFramePointer) list.base = kThreadPointer;
    }
    copied_ = ReadLists(*this, plan, base, nodes_);
  }

  ProcessMemory& memory() override { return *this; }
  Arch arch() const override { return architecture; }
  bool CopyAtEachSample(const CopyPlan& plan) override {
    plan_ = plan;
    return true;
  }
  bool copies_at_each_sample() const override { return true; }
  int inner_tid() override { return 1; }
  std::optional<uint64_t> PthreadAnchor(bool /*of_first_thread*/) override { return pthread_anchor; }
  const CopiedLists* CopyNow(const CopyPlan& /*plan*/, uint64_t /*thread_pointer*/) override {
    return nullptr;
  }

  std::optional<ProcessRange> Symbol(std::string_view name) override {
    const auto found = symbols.find(name);
    return found == symbols.end() ? std::nullopt : std::optional(found->second);
  }
  void VisitSymbols(std::string_view prefix,
                    const std::function<void(std::string_view, ProcessRange)>& visit) override {
    for (const auto& [name, range] : symbols) {
      if (name.starts_with(prefix)) visit(name, range);
    }
  }
  std::string BytesAt(uint64_t address, size_t size) override {
    return Text(address, size, SIZE_MAX).value_or("");
  }
  ProcessRange FunctionAround(uint64_t address) override { return {address & ~uint64_t{0xff}, 0x100}; }
  ProcessRange code() const override { return {0x1000, 0x1000}; }
  std::string_view path() const override { return "/made/up"; }

  std::span<const WalkedFrame> frames() const override { return walked; }
  const StackDump& dump() const override { return stack_dump; }
  bool is_whole() const override { return true; }
  std::string_view SymbolOf(size_t /*frame*/) const override { return ""; }
  std::optional<std::string_view> FileOfCodeAt(uint64_t address) const override {
    return code().Contains(address)          ? std::optional(path())
           : address - kStart < bytes.size() ? std::optional<std::string_view>("")
                                             : std::nullopt;
  }
  const CopiedLists* copied() const override { return copied_ ? &*copied_ : nullptr; }
  uint64_t batch() const override { return 1; }
  bool wants_all_lines() const override { return true; }
  void Place(size_t frame, const LanguageFunction& function, uint32_t line) override {
    placed.push_back(fmt::format("{} {}:{} at {}", function.name(), function.file(), line, frame));
  }
  void PlaceUnknown(size_t frame) override { placed.push_back(fmt::format("[unknown] at {}", frame)); }
  void MarkOwn(size_t /*frame*/) override {}
  void Drop(size_t /*frame*/) override {}
  void MarkCut() override { placed.emplace_back("[truncated]"); }

  std::string bytes;
  Arch architecture = Arch::kX86_64;
  uint64_t pthread_anchor = 0;
  std::map<std::string, ProcessRange, std::less<>> symbols;
  std::vector<WalkedFrame> walked;
  StackDump stack_dump;
  std::vector<std::string> placed;  // As `NAME FILE:LINE at FRAME`.
  size_t reads = 0;

 private:
  bool Read(uint64_t address, std::span<std::byte> to) override {
    ++reads;
    if (address - kStart > bytes.size() || bytes.size() - (address - kStart) < to.size()) return false;
    if (!to.empty()) std::memcpy(to.data(), bytes.data() + (address - kStart), to.size());
    return true;
  }

  CopyPlan plan_{};
  std::vector<CopiedNode> nodes_;
  std::optional<CopiedLists> copied_;
};

}  // namespace ptop
