#include "tests/symbols/built_binary.h"

#include "base/text.h"
#include "tests/support/subprocess.h"

namespace ptop {

std::shared_ptr<Binary> OpenBinaryAt(const std::string& path, const std::string& root) {
  const std::shared_ptr<const TargetRoot> top = *TargetRoot::Open(root);
  const auto file = TargetFile::Open(top.get(), path);
  const auto binary = file.ok() ? Binary::Open(*file, {.path = path, .roots = {top}}) : file.status();
  EXPECT_TRUE(binary.ok()) << binary.status();
  return binary.value_or(nullptr);
}

std::string RuleText(const std::optional<FrameRule>& rule) {
  using Kind = RegisterRule::Kind;
  if (!rule) return "none";
  std::string text = rule->cfa_expression.empty()
                         ? fmt::format("cfa=r{}{:+}", rule->cfa_register, rule->cfa_offset)
                         : "cfa=expression";
  for (const RegisterRule& saved : rule->registers) {
    if (saved.kind == Kind::kUndefined && saved.number == rule->return_address) return "root";
    text += fmt::format(" r{}", saved.number);
    text += saved.kind == Kind::kAtCfaOffset  ? fmt::format("@{}", saved.offset)
            : saved.kind == Kind::kInRegister ? fmt::format("=r{}", saved.offset)
            : saved.kind == Kind::kCfaOffset  ? fmt::format("=cfa{:+}", saved.offset)
                                              : fmt::format(":{}ops", saved.expression.size());
  }
  return rule->signal_frame ? text + " signal" : text;
}

std::string BuiltBinaryTest::Shell(const std::string& script) const {
  const Outcome outcome =
      RunShell("set -e; P=" + SourcePath("tests/programs") + "; " + script, folder_.path());
  EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.err;
  return outcome.out;
}

std::map<std::string, AddressRange> BuiltBinaryTest::SymbolsOf(const std::string& name) const {
  std::map<std::string, AddressRange> symbols;
  const std::string listing = Shell("readelf -sW --sym-base=10 " + name);
  for (const std::string_view line : Split(listing, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    const auto start = fields.size() >= 8 ? ParseInteger<uint64_t>(fields[1], 16) : std::nullopt;
    if (start) symbols[std::string(fields[7])] = {{*start}, ParseInteger<uint64_t>(fields[2]).value_or(0)};
  }
  return symbols;
}

ElfAddress BuiltBinaryTest::StartOf(const std::string& name, const std::string& symbol) const {
  return SymbolsOf(name).at(symbol).start;
}

}  // namespace ptop
