#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "collector/unwind/site_table.h"
#include "hists/names/names.h"
#include "hists/profile_store.h"

namespace ptop {

// What the modules of one resolver share.
struct ModuleEnvironment {
  ProfileStore& store;
  Needs needs;
  bool unwinds = false;  // Some event has stack dumps.
  bool (*tells_of_runtime)(std::string_view symbol) = nullptr;
};

// Code with one source of names: a file, a process's generated code, or the kernel. A position is a file
// offset in the first and a runtime address in the others. Resolver thread only. It holds one Site for each
// position that was asked about.
class CodeModule {
 public:
  // What to tell the user about, in samples.
  struct AdviceCounts {
    uint64_t leaves = 0;
    uint64_t nameless = 0;

    uint64_t without_rule = 0;  // Stacks that were cut here for want of unwind data.
  };

  CodeModule(const ModuleEnvironment& environment, Module description)
      : environment_(environment), description_(std::move(description)) {}
  CodeModule(const CodeModule&) = delete;
  virtual ~CodeModule() = default;

  // Valid until the next call.
  const Site& SiteAt(uint64_t position) {
    const Site* const found = sites_.view().Find(position);
    return found != nullptr && found->frame != kUnnamedSite ? *found : CompleteSite(position, found);
  }
  // Where only the module is wanted of a sample.
  FrameId WholeFrame() {
    if (!whole_frame_) whole_frame_ = NamedSite({}).frame;
    return *whole_frame_;
  }
  const SiteTable& sites() const { return sites_; }
  // In the space that its functions' starts are in. Zero if there is no code to show.
  virtual ElfAddress InstructionAt(uint64_t position) { return {position}; }
  // For when Names was replaced. Unwind rules stay.
  void ForgetNames();
  // For when the module has learnt more.
  void ForgetSites();

  const Module& description() const { return description_; }
  bool has_sites() const { return !sites_.empty(); }
  size_t site_bytes() const { return sites_.bytes(); }
  AdviceCounts& advice_counts() { return advice_counts_; }
  const AdviceCounts& advice_counts() const { return advice_counts_; }

 protected:
  struct NamedCode {
    std::string_view symbol;
    ElfAddress start;
    uint64_t size = 0;
    ElfAddress address;  // For the frame; zero to let it stand for the whole function.
    Level level = Level::kUser;
  };

  // A site with no rule. Its module is this one unless `other` is given.
  Site NamedSite(const NamedCode& code, const Module* other = nullptr);
  const ModuleEnvironment& environment() const { return environment_; }
  Module& mutable_description() { return description_; }

 private:
  // With its name and no rule.
  virtual Site Describe(uint64_t position) = 0;
  // Returns whether it had a rule to look for.
  virtual bool AddRule(uint64_t /*position*/, Site& /*site*/) { return false; }
  const Site& CompleteSite(uint64_t position, const Site* unnamed);

  const ModuleEnvironment& environment_;
  Module description_;
  std::optional<ModuleId> id_;
  std::optional<FrameId> whole_frame_;
  SiteTable sites_;
  bool has_rules_ = false;
  AdviceCounts advice_counts_;
};

// Addresses that nothing is known about, at one privilege level. They share one frame unless addresses are
// asked for: a row for each would bury the rest.
class UnknownCode : public CodeModule {
 public:
  UnknownCode(const ModuleEnvironment& environment, Level level)
      : CodeModule(environment, {.name = "[unknown]"}), level_(level) {}

  FrameId FrameAt(uint64_t address) { return SiteAt(environment().needs.addresses ? address : 0).frame; }

 private:
  Site Describe(uint64_t position) override {
    return NamedSite({.symbol = "[unknown]", .address = {position}, .level = level_});
  }

  Level level_;
};

}  // namespace ptop
