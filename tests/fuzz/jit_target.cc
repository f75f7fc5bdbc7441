// A perf map or a jitdump, which is read once when it is part written and again when it is whole.
#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "symbols/jit/jit_files.h"
#include "symbols/jit/jit_symbols.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/paths.h"
#include "tests/support/record_builder.h"

namespace ptop {
namespace {

// The slow and plain way to name an address, for files that move nothing.
class JitEntryList : public JitEventSink {
 public:
  void OnCode(const JitCode& code) override {
    const auto& [start, size, name, name_offset, time] = code;
    edges.insert(edges.end(), {start, start + size - 1, start + size});
    if (size <= UINT32_MAX && start + size > start && !name.empty())
      entries_.push_back({start, size, std::string(name)});
  }
  void OnMove(RuntimeAddress from, RuntimeAddress to, uint64_t /*time*/) override {
    edges.insert(edges.end(), {from, to});
    moved = true;
  }
  std::string_view NameAt(RuntimeAddress address) const {
    const auto newest = std::find_if(entries_.rbegin(), entries_.rend(),
                                     [&](const Entry& entry) { return address - entry.start < entry.size; });
    return newest == entries_.rend() ? std::string_view() : newest->name;
  }

  std::vector<RuntimeAddress> edges;
  bool moved = false;

 private:
  struct Entry {
    RuntimeAddress start;
    uint64_t size;
    std::string name;
  };
  std::vector<Entry> entries_;
};

class JitTarget : public FuzzTarget {
 public:
  JitTarget() { folder_.Write("tmp/empty", ""); }

  std::vector<std::string> Seeds() override {
    return {WithSwitches(60, "1000 100 outer\n0x1040 0x10 inner name\r\nff0 20 left\n10f0 40 right\n20"),
            WithSwitches(kDump | 100, SeedDump(false)), WithSwitches(kDump | 200, SeedDump(true))};
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    const std::string path = folder_.path() + (switches & kDump ? "/tmp/jit-1.dump" : "/tmp/perf-1.map");
    const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    JitSymbols symbols(root_, 1, geteuid());
    symbols.AddDump("/tmp/jit-1.dump");
    const size_t split = input.size() * switches / 256;
    for (const std::string_view part : {input.substr(0, split), input.substr(split)}) {
      Require(WriteAll(file.get(), part).ok(), "the file is written");
      symbols.Update();
    }

    JitEntryList list;
    (switches & kDump ? ReadJitDump : ReadPerfMap)(*TargetFile::InMemory(std::string(input)), 0, UINT32_MAX,
                                                   list);
    bool named = false;
    for (const RuntimeAddress address : list.edges) {
      const std::optional<JitSymbols::Symbol> symbol = symbols.Find(address);
      Require(!symbol || address - symbol->start < symbol->size, "a symbol holds its address");
      Require(list.moved || (symbol ? symbol->name : "") == list.NameAt(address), "the newest entry wins");
      named |= symbol.has_value();
      symbols.RuleAt(address, Arch::kX86_64);
    }
    unlink(path.c_str());
    return named;
  }

 private:
  enum Switch { kDump = 1 };  // The whole byte says how much is written first.

  static std::string SeedDump(bool big_endian) {
    ByteWriter out(big_endian);
    out.U32(0x4a695444).U32(1).U32(40).U32(62).U32(0).U32(1).Words({0, 0});
    const auto load = [&](uint64_t start, uint64_t size, std::string_view name) {
      out.U32(0).U32(64).Words({0, 0, start, start, size, 1}).Text(name);
    };
    // A CIE and an FDE, for code that keeps its return address at the top of the stack.
    out.U32(4).U32(88).Words({0, 48, 0, 0});
    out.Words({0x14, 0x0110780100527a01, 0x0000019008070c1b, 0x1c00000010, 0x100ffffff00, 0});
    load(0x1000, 0x100, "outer");
    load(0x1040, 0x10, "inner");
    if (big_endian) out.U32(1).U32(64).Words({0, 0, 0x1008, 0x1040, 0x1008, 0x10, 1});
    return out.bytes();
  }

  TempDir folder_;
  std::shared_ptr<const TargetRoot> root_ = TargetRoot::Open(folder_.path()).value();
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeJitTarget() { return std::make_unique<JitTarget>(); }

}  // namespace ptop
