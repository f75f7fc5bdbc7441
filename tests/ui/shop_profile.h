#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "base/text.h"
#include "hists/stacks/profile.h"

namespace ptop {

// Builds a profile from stacks written root first, as `main;parse;libc:memcpy;kernel:vfs_read`.
class ShopProfile {
 public:
  enum Thread { kShop, kWorker, kBackup };

  explicit ShopProfile(const std::string& event = "cpu-clock") {
    profile_.names = names_;
    profile_.duration_nanos = 1'000'000'000;
    NextEvent(event);
  }

  ShopProfile& NextEvent(const std::string& name) {
    profile_.events.push_back({{.name = name,
                                .unit = name == "cpu-clock" ? Unit::kCpuNanoseconds : Unit::kCount,
                                .has_stacks = true}});
    return *this;
  }

  ShopProfile& Add(uint64_t samples, std::string_view stack, Thread thread = kShop) {
    Profile::Event& event = profile_.events.back();
    const auto first = static_cast<uint32_t>(event.frames.size());
    for (const std::string_view frame : Split(stack, ';')) event.frames.push_back(FrameOf(frame));
    std::reverse(event.frames.begin() + first, event.frames.end());
    const bool backup = thread == kBackup;
    const Context context{.pid = backup ? 20 : 10,
                          .tid = backup ? 20 : 10 + thread,
                          .cpu = thread,
                          .comm = names_->Intern(backup              ? "backup"
                                                 : thread == kWorker ? "worker"
                                                                     : "shop"),
                          .process = names_->Intern(backup ? "backup" : "shop"),
                          .cgroup = names_->Intern(backup ? "/backup.service" : "/shop.service"),
                          .level = (*names_)[(*names_)[event.frames[first]].function].level};
    const uint64_t period = samples * 1'000'000;
    event.stacks.push_back({names_->Intern(context), first,
                            static_cast<uint32_t>(event.frames.size() - first), samples, period});
    event.counts.samples += samples;
    event.counts.period += period;
    return *this;
  }

  const Profile& profile() const { return profile_; }

  // A thousand samples, so that ten are one percent.
  static ShopProfile Usual() {
    ShopProfile shop;
    shop.Add(400, "main;serve;parse;scan")
        .Add(100, "main;serve;parse")
        .Add(110, "main;serve;render;scan")
        .Add(150, "main;serve;render;libc:memcpy")
        .Add(90, "libc:start_thread;flush;kernel:vfs_write", kWorker)
        .Add(50, "archive;libc:memcpy", kBackup)
        .Add(30, "main;_ZN4shop3addEi")
        .Add(20, "main;_ZN4shop3addEd")
        .Add(25, "main;计算总额")
        .Add(15, "main;\033[31mevil\033]2\007")
        .Add(
            10,
            "main;_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE9push_backERKS5_");
    return shop;
  }

 private:
  FrameId FrameOf(std::string_view text) {
    const bool kernel = text.starts_with("kernel:");
    const std::string module = kernel ? "[kernel]" : text.starts_with("libc:") ? "libc.so.6" : "shop";
    const Function function{
        .module = names_->Intern(Module{.name = module, .path = kernel ? module : "/opt/" + module}),
        .symbol = names_->Intern(text.substr(text.find(':') + 1)),
        .level = kernel ? Level::kKernel : Level::kUser};
    return names_->Intern(Frame{names_->Intern(function)});
  }

  std::shared_ptr<Names> names_ = std::make_shared<Names>();
  Profile profile_;
};

}  // namespace ptop
