#pragma once

#include <map>
#include <string>

#include "collector/resolve/resolver.h"
#include "hists/profile_store.h"

namespace ptop {

// A Resolver with one event, whose result reads as folded stacks.
class ResolverRig {
 public:
  ResolverRig(ResolveOptions options, const RecordOrigin& origin, bool has_stacks = true)
      : store_({{.name = "test", .has_stacks = has_stacks}}, Options()),
        resolver_(WithStacks(std::move(options)), origin, store_) {}

  Resolver* operator->() { return &resolver_; }

  // Samples for each `COMM;ROOT;…;LEAF`.
  std::map<std::string, uint64_t> Stacks() {
    resolver_.Finish();
    store_.EndInterval(1);
    const Profile profile = store_.Export(Options().query);
    const Names& names = *profile.names;
    std::map<std::string, uint64_t> stacks;
    for (const Profile::Stack& stack : profile.events[0].stacks) {
      std::string text;
      for (const FrameId frame : profile.events[0].FramesOf(stack)) {
        text.insert(0, ";" + FunctionName(names, names[frame].function));
      }
      stacks[std::string(names[names[stack.context].comm]) + text] += stack.samples;
    }
    return stacks;
  }
  EventCounts Counts() { return store_.Snapshot(0, Options().query).events[0].counts; }

  ProfileStore& store() { return store_; }

 private:
  static StoreOptions Options() {
    StoreOptions options;
    ChooseColumns({}, options.query).IgnoreError();
    return options;
  }
  static ResolveOptions WithStacks(ResolveOptions options) {
    options.needs.stacks = true;
    return options;
  }

  ProfileStore store_;
  Resolver resolver_;
};

}  // namespace ptop
