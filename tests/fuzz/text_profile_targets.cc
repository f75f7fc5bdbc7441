// Folded stacks and the text of perf script, from telling the format to a report and a comparison.
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "formats/folded.h"
#include "formats/pprof.h"
#include "formats/profile_file.h"
#include "formats/text/folded_reader.h"
#include "formats/text/perf_script_reader.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/reports.h"

namespace ptop {
namespace {

class TextProfileTarget : public FuzzTarget {
 public:
  using Reader = StatusOr<ProfileFile> (*)(std::string_view);

  TextProfileTarget(Reader read, std::vector<std::string> texts) : read_(read), texts_(std::move(texts)) {}

  std::vector<std::string> Seeds() override {
    std::vector<std::string> seeds = {WithSwitches(kByContent, Gzip(texts_.front()))};
    for (const std::string& text : texts_) {
      seeds.push_back(WithSwitches(0, text));
      seeds.push_back(WithSwitches(kByContent, text));
    }
    return seeds;
  }

  bool Run(std::string_view input) override {
    const bool by_content = TakeSwitches(input) & kByContent;
    const StatusOr<ProfileFile> file = by_content ? ReadProfileFile(input, "input") : read_(input);
    if (!file.ok()) return false;
    const StoreOptions options = ReportOptions(Mode::kNormal, "");
    ProfileStore store(DescriptionsOf(file->profile), options);
    store.Add(file->profile);
    store.EndInterval(0);
    ReportOn(store, options.query);
    store.SetBaseline(std::make_shared<Profile>(file->profile));
    const Table table = store.Snapshot(0, options.query);
    for (const Row& row : table.rows) {
      const Change change = table.ChangeOf(row, Measure::kChildren);
      Require(!change.significant && std::isfinite(change.of_total), "a profile does not differ from itself");
    }
    return true;
  }

 private:
  enum Switch { kByContent = 1 };

  Reader read_;
  std::vector<std::string> texts_;
};

}  // namespace

std::unique_ptr<FuzzTarget> MakeFoldedTarget() {
  return std::make_unique<TextProfileTarget>(
      ReadFolded,
      std::vector<std::string>{ToFolded(SeedProfile(), 0),
                               "\xef\xbb\xbf# a comment\r\nmain;f (a.py:3)\t1.5\r\n\r\n 4\r\nbanner\r\n"});
}

std::unique_ptr<FuzzTarget> MakePerfScriptTarget() {
  const std::string with_stacks =
      "# hostname : web\napp 7/8 [001] K 1.500000: 1000 cpu-clock:u: \n"
      "\tffffffff81000010 read+0x1 ([kernel.kallsyms])\n\t 1010 mix+0x1 (inlined)\n  a.c:3\n"
      "\t 1010 f(int)+0x2 (/bin/app (deleted))\n\t 7f00 [unknown] (/tmp/perf-7.map)\n\n"
      "app 7 [001] 1.600000: PERF_RECORD_LOST lost 3\n";
  return std::make_unique<TextProfileTarget>(
      ReadPerfScript, std::vector<std::string>{with_stacks, "   dd 9 250 cycles: 401000 work+0x1 (/bin/dd)\n",
                                               "app 7\n\t401000 work\n\n", "\n\t401000 work (/bin/app)\n\n",
                                               "  app 7/7 401000 work (/bin/app)\n"});
}

}  // namespace ptop
