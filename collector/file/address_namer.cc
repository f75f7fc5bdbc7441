#include "collector/file/address_namer.h"

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/safe_text.h"
#include "base/text.h"
#include "hists/names/name_copier.h"

namespace ptop {
namespace {

// Its function's start is its offset in the file, unless the frame has its address there.
bool IsBareAddress(const Names& names, FrameId frame) {
  const Function& function = names.FunctionOf(frame);
  return function.symbol == StringId{} && function.size == 0 && function.module != ModuleId{} &&
         names[function.module].kind == Module::Kind::kFile;
}

// Go's own ids, say, are not an ELF file's.
std::string CheckableBuildId(const Module& module) {
  const std::string id = Lowercase(module.build_id);
  return id.find_first_not_of("0123456789abcdef") == std::string::npos ? id : "";
}

}  // namespace

AddressNamer::AddressNamer(const ResolveOptions& options)
    : environment_{.store = unused_store_, .needs = options.needs},
      catalog_(environment_, options, origin_) {}

FileModule* AddressNamer::ModuleFor(const Names& names, ModuleId id) {
  Mapping& mapping = mappings_[id];
  if (!mapping.file) {
    const std::string& path = names[id].path;
    // A bare file name can still be found by its build id.
    mapping.file = std::make_shared<MappedFile>(
        MappedFile{.path = path.starts_with('/') || path.starts_with('[') ? path : "/" + path,
                   .build_id = CheckableBuildId(names[id])});
  }
  if (catalog_.crowded()) catalog_.RetireUnused();
  return catalog_.ModuleOf(process_, mapping);
}

std::optional<FrameId> AddressNamer::NamedFrame(const Names& from, FrameId bare, bool is_caller, Names& to) {
  const Function& nameless = from.FunctionOf(bare);
  const FileModule* const module = ModuleFor(from, nameless.module);
  Binary* const binary = module != nullptr ? module->binary() : nullptr;
  if (binary == nullptr) return std::nullopt;
  std::optional<ElfAddress> address = from[bare].address;
  if (address->value == 0) address = binary->AddressOf(FileOffset{nameless.start.value});
  if (!address) return std::nullopt;
  // A return address may be the start of the next function. Some writers have stepped back already, but
  // no call is as short as one byte.
  if (is_caller) --address->value;
  const FunctionRange found = binary->FunctionAt(*address);
  const Needs& needs = environment_.needs;
  const bool keeps_address = needs.addresses || (needs.call_sites && binary->has_debug_info());
  const Function function{to.Intern(module->description()), to.Intern(found.symbol), found.start, found.size};
  return to.Intern(
      Frame{.function = to.Intern(function), .address = keeps_address ? *address : ElfAddress()});
}

std::vector<Note> AddressNamer::Name(Profile& profile) {
  const Names& from = *profile.names;
  const auto to = std::make_shared<Names>();
  NameCopier copier(from, *to);
  absl::flat_hash_map<std::pair<FrameId, bool>, std::optional<FrameId>> named;
  std::map<ModuleId, double> nameless_percents;  // Of the first event's Self.
  for (Profile::Event& event : profile.events) {
    for (Profile::Stack& stack : event.stacks) {
      stack.context = copier.Copy(stack.context);
      for (uint32_t depth = 0; depth < stack.depth; ++depth) {
        FrameId& frame = event.frames[stack.first_frame + depth];
        if (!IsBareAddress(from, frame)) {
          frame = copier.Copy(frame);
          continue;
        }
        const auto [place, is_new] = named.try_emplace({frame, depth > 0});
        if (is_new) place->second = NamedFrame(from, frame, depth > 0, *to);
        if (!place->second && depth == 0 && &event == &profile.events.front())
          nameless_percents[from.FunctionOf(frame).module] += PercentOf(stack.period, event.counts.period);
        frame = place->second ? *place->second : copier.Copy(frame);
      }
    }
  }
  constexpr double kPercentWorthANote = 0.5;
  std::vector<Note> notes;
  for (const auto& [id, percent] : nameless_percents) {
    if (percent < kPercentWorthANote) continue;
    const FileModule* const module = ModuleFor(from, id);
    const std::string why =
        module != nullptr && module->binary() != nullptr ? "its addresses are outside its code"
        : CheckableBuildId(from[id]).empty() ? "the profile has no build id to check a file against"
        : module != nullptr                  ? module->why_missing()
                                             : "it is not a file";
    notes.emplace_back(SafeText(fmt::format(
                           "{} has only addresses: {}; put the binary that ran at DIR{}, and add --symfs DIR",
                           from[id].name, why, mappings_[id].file->path)),
                       percent);
  }
  profile.names = to;
  return notes;
}

}  // namespace ptop
