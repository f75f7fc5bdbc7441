// Symbols, and the files of split DWARF.
#include <string>
#include <vector>

#include "base/demangle.h"
#include "base/files.h"
#include "base/safe_text.h"
#include "symbols/code_reader.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

class DemangleTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    return {"_ZN3foo3barIiEEvT_.llvm.12.cold|_Z1fb", "_RNvCs1234_7mycrate4main", "_D3app__T3maxTiZQhFiiZi",
            "camlHot__$2b$2b_81", "shop__carts__Oadd"};
  }
  bool Run(std::string_view input) override {
    for (const NameStyle style : {NameStyle::kFull, NameStyle::kSignature}) {
      const std::string name = DisplayName(input, style, "ada");
      Require(name == SafeText(name), "a name is safe text");
    }
    return DisplayName(input, NameStyle::kPlain, "ada") != input;
  }
};

// The input is both the .dwo file and the package of a program that is in a folder of its own.
class SplitDwarfTarget : public FuzzTarget {
 public:
  SplitDwarfTarget() { folder_.Write("split_dwarf", ReadFile(ProgramPath("split_dwarf")).value()); }

  std::vector<std::string> Seeds() override {
    return {ReadFile(ProgramPath("split_dwarf-chain.dwo")).value()};
  }
  bool Run(std::string_view input) override {
    for (const char* name : {"split_dwarf-chain.dwo", "split_dwarf.dwp"})
      folder_.Write(name, std::string(input));
    const std::shared_ptr<const TargetRoot> root = TargetRoot::Open(folder_.path()).value();
    const std::shared_ptr<Binary> binary = Binary::Open(TargetFile::Open(root.get(), "/split_dwarf").value(),
                                                        {.path = "/split_dwarf", .roots = {root}})
                                               .value();
    const std::vector<SourceFrame> frames =
        CodeReader(*binary).FramesAt(binary->AddressOfSymbol("main").value_or(ElfAddress()));
    return !frames.empty() && frames.back().symbol == "main";
  }

 private:
  TempDir folder_;
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeDemangleTarget() { return std::make_unique<DemangleTarget>(); }
std::unique_ptr<FuzzTarget> MakeSplitDwarfTarget() { return std::make_unique<SplitDwarfTarget>(); }

}  // namespace ptop
