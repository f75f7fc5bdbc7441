#pragma once

#include <vector>

#include "collector/modules/address_space.h"
#include "collector/modules/resolve_options.h"
#include "collector/runtimes/language_names.h"
#include "collector/runtimes/runtime.h"

namespace ptop {

// Puts a runtime's functions among a sample's native frames, as --runtimes says. Resolver thread only.
class MergedStack final : public RuntimeStack {
 public:
  struct Native {
    std::span<const FrameId> frames;
    std::span<const WalkedFrame> walked;  // One for each frame.
    StackDump dump;
    bool is_whole = false;
    const CopiedLists* copied = nullptr;
    const AddressSpace* maps = nullptr;
    const Registers* registers = nullptr;
  };
  struct Result {
    std::span<const FrameId> frames;  // Never empty. Valid until the next Merge.
    uint32_t leaf_line = 0;           // If the leaf is a language's.
    bool has_unknown = false;
    bool is_cut = false;
    bool is_whole = false;  // Though the native stack seemed cut.
  };

  MergedStack(ProfileStore& store, const ResolveOptions& options)
      : store_(store), options_(options), names_(store) {}

  Result Merge(Runtime& runtime, const LanguageNames::Origin& origin, const Native& native);
  void ForgetNames() { names_.Forget(); }
  void NextBatch() { ++batch_; }

  std::span<const WalkedFrame> frames() const override { return native_.walked; }
  const StackDump& dump() const override { return native_.dump; }
  bool is_whole() const override { return native_.is_whole; }
  std::string_view SymbolOf(size_t frame) const override;
  std::optional<uint64_t> LeafRegister(int number) const override {
    return native_.registers != nullptr ? native_.registers->Get(number) : std::nullopt;
  }
  std::optional<std::string_view> FileOfCodeAt(uint64_t address) const override;
  const CopiedLists* copied() const override { return native_.copied; }
  uint64_t batch() const override { return batch_; }
  bool wants_all_lines() const override { return options_.needs.call_sites; }
  void Place(size_t frame, const LanguageFunction& function, uint32_t line) override;
  void PlaceUnknown(size_t frame) override;
  void MarkOwn(size_t frame) override { roles_.at(frame) = std::max(roles_.at(frame), Role::kOwn); }
  void Drop(size_t frame) override { roles_.at(frame) = Role::kDropped; }
  void MarkCut() override { result_.is_cut = true; }
  void MarkWhole() override { result_.is_whole = true; }

 private:
  enum class Role : uint8_t { kOther, kOwn, kDropped };
  struct Placed {
    size_t at;
    FrameId frame;
  };

  void Add(size_t frame, FrameId function);
  bool Shows(size_t frame) const;

  ProfileStore& store_;
  const ResolveOptions& options_;
  LanguageNames names_;
  uint64_t batch_ = 1;
  const LanguageNames::Origin* origin_ = nullptr;
  Native native_;
  Result result_;
  std::vector<Role> roles_;
  std::vector<Placed> placed_;
  std::vector<FrameId> merged_;
};

}  // namespace ptop
