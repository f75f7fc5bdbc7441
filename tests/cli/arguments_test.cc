#include "cli/options/arguments.h"

#include <gmock/gmock.h>

#include <set>

#include "cli/command.h"

namespace ptop {
namespace {

// `NAME=VALUE` for each setting, then the operands; or the error.
std::string Parsed(const std::vector<std::string>& words, std::string_view command_name = "top") {
  const std::unique_ptr<Command> command = CommandNamed(command_name);
  const std::vector<OptionGroup> options = AllOptionsOf(*command);
  const StatusOr<Arguments> arguments = ParseArguments(words, options, command->Info().operand_style);
  const Status status = arguments.ok() ? arguments->Apply() : arguments.status();
  if (!status.ok()) return (IsUsageError(status) ? "usage: " : "failure: ") + MessageOf(status);
  std::string text;
  for (const Arguments::Setting& setting : arguments->settings) {
    text += setting.option->Spelling() + "=" + setting.value + " ";
  }
  for (const std::string& operand : arguments->operands) text += "<" + operand + ">";
  return text;
}

TEST(Arguments, TakeValuesAttachedOrApart) {
  for (const std::vector<std::string>& words : std::vector<std::vector<std::string>>{
           {"-F99"}, {"-F", "99"}, {"--freq=99"}, {"--freq", "99"}, {"--fre", "99"}}) {
    EXPECT_EQ(Parsed(words), "--freq=99 ");
  }
  EXPECT_EQ(Parsed({"-agF99"}), "--all-cpus=true -g=true --freq=99 ");
  EXPECT_EQ(Parsed({"--dsos", "[kernel],a"}), "--dsos=[kernel],a ");
  EXPECT_EQ(Parsed({"-t", "-"}, "report"), "--field-separator=- ");
}

TEST(Arguments, KeepTheirOrder) {
  EXPECT_EQ(Parsed({"-e", "a", "--children", "-eb", "--no-children", "--child"}),
            "--event=a --children=true --event=b --children=false --children=true ");
  EXPECT_EQ(Parsed({"--inherit", "-i"}), "--no-inherit=false --no-inherit=true ");
}

TEST(Arguments, LeaveACommandAsTyped) {
  EXPECT_EQ(Parsed({"-g", "git", "--std", "-I", "--", "x"}), "-g=true <git><--std><-I><--><x>");
  EXPECT_EQ(Parsed({"--", "-g", "--", ""}), "<-g><--><>");
  EXPECT_EQ(Parsed({"-p", "1", "--", "sleep", "1"}), "--pid=1 <sleep><1>");
}

TEST(Arguments, GiveOptionalValuesOnlyWhatIsTheirs) {
  EXPECT_EQ(Parsed({"-I", "ls"}), "--intr-regs= <ls>");
  EXPECT_EQ(Parsed({"-gI", "ls"}), "-g=true --intr-regs= <ls>");
  EXPECT_EQ(Parsed({"-Iax,bx", "--intr-regs=cx", "--intr-regs", "ls"}),
            "--intr-regs=ax,bx --intr-regs=cx --intr-regs= <ls>");
  EXPECT_EQ(Parsed({"-g", "none", "-g", "--stdio", "-g"}, "report"),
            "--call-graph=none --call-graph= --stdio=true --call-graph= ");
  EXPECT_EQ(Parsed({"-g", "/dev/null", "--stdio", "new.data"}, "diff"),
            "--call-graph= --stdio=true </dev/null><new.data>");
}

TEST(Arguments, MeanWhatEachPerfCommandMeans) {
  EXPECT_EQ(Parsed({"-c5", "-d2", "-f3", "-Gx", "-m8", "-p1", "-t2", "-U", "-b"}),
            "--count=5 --delay=2 --count-filter=3 --cgroup=x --mmap-pages=8 --pid=1 --tid=2 "
            "--hide_user_symbols=true --branch-any=true ");
  EXPECT_EQ(Parsed({"-Fsym", "-ca", "-db", "-D", "-f", "-G", "-ix", "-pmain", "-t,", "-U", "-b"}, "report"),
            "--fields=sym --comms=a --dsos=b --dump-raw-trace=true --force=true --inverted=true --input=x "
            "--parent=main --field-separator=, --hide-unresolved=true --branch-stack=true ");
}

TEST(Arguments, SayWhatIsWrong) {
  using testing::HasSubstr;
  EXPECT_EQ(Parsed({"--nonsense=1"}), "usage: unknown option --nonsense");
  EXPECT_EQ(Parsed({"-gZ"}), "usage: unknown option -Z");
  EXPECT_EQ(Parsed({"--percent", "1"}), "usage: --percent could be --percent-limit or --percentage");
  EXPECT_EQ(Parsed({"-g", "-F"}), "usage: -F needs a value");
  EXPECT_EQ(Parsed({"--sort=", "ls"}), "usage: -s/--sort: the value is empty");
  EXPECT_EQ(Parsed({"-F9", "-c9"}), "usage: -c/--count and --freq cannot be used together");
  EXPECT_THAT(Parsed({"-F", "overhead,sym"}), HasSubstr("columns are --fields"));
  EXPECT_THAT(Parsed({"-D"}), HasSubstr("usage: -D/--dump-symtab: ptop does not have this option"));
  EXPECT_THAT(Parsed({"--switch-on", "x"}), HasSubstr("does not have this option"));
}

TEST(Arguments, NoCommandSpellsTwoOptionsAlike) {
  for (const std::unique_ptr<Command>& command : AllCommands()) {
    std::set<std::string> seen;
    for (const OptionGroup& group : AllOptionsOf(*command)) {
      for (const Option& option : group.options) {
        std::vector<std::string> forms;
        if (option.letter != 0) forms.push_back({option.letter});
        if (!option.name.empty()) forms.emplace_back(option.name);
        if (!option.name.empty() && option.kind == Option::Kind::kSwitch)
          forms.push_back(option.NegatedName());
        for (const std::string& form : forms) {
          EXPECT_TRUE(seen.insert(form).second) << command->Info().name << " " << form;
        }
      }
    }
  }
}

}  // namespace
}  // namespace ptop
