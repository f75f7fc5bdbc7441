#include "hists/names/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <memory_resource>
#include <mutex>

#include "base/hash.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "hists/names/identity.h"
#include "hists/names/idle_threads.h"
#include "hists/names/overloads.h"

namespace ptop {
namespace {

constexpr std::span<const FrameId> kNoInlineFrames;

uint64_t IdentityOfContext(const Context& context) {
  const auto pair = [](auto high, auto low) { return uint64_t{IndexOf(high)} << 32 | IndexOf(low); };
  const uint32_t flags = IndexOf(context.level) | IndexOf(context.prediction) << 8 |
                         IndexOf(context.in_transaction) << 16 | IndexOf(context.aborted) << 17 |
                         context.known_registers << 18 | IndexOf(context.cut) << 26;
  uint64_t hash =
      Mix(0, pair(context.pid, context.tid), pair(context.cpu, context.comm),
          pair(context.process, context.cgroup), flags, pair(context.branch_source, context.data),
          context.command_line, context.data_source, context.weight, context.time_slice.value_or(UINT64_MAX));
  for (const uint64_t value : context.registers) hash = Mix(hash, value);
  const Wait& wait = context.wait;
  if (wait == Wait{}) return hash;
  return Mix(hash, pair(wait.state, wait.count), pair(wait.micros, wait.lock),
             pair(wait.waker, wait.waker_stack));
}

std::string NameInStyle(const Names& names, FunctionId function, NameStyle style) {
  const Function& named = names[function];
  const Module& module = names[named.module];
  if (named.symbol != StringId{}) return DisplayName(names[named.symbol], style, module.language);
  if (module.kind == Module::Kind::kGenerated) return std::string(kUnnamedJitCode);
  const bool nowhere = named.start.value == 0 && named.size == 0;
  return nowhere ? SafeText(module.name) : fmt::format("{}+{:#x}", SafeText(module.name), named.start.value);
}

}  // namespace

uint32_t RoundedWaitMicros(uint64_t nanos) {
  constexpr uint64_t kLongest = 4'200'000'000;
  const uint64_t micros = std::min((nanos + 500) / 1000, kLongest);
  uint64_t step = 1;
  while (micros >= 100 * step) step *= 10;
  return static_cast<uint32_t>((micros + step / 2) / step * step);
}

struct Names::Writer {
  template <typename T>
  std::span<const T> Keep(std::span<const T> values) {
    T* const copy = static_cast<T*>(arena.allocate(std::max<size_t>(values.size_bytes(), 1), alignof(T)));
    std::uninitialized_copy(values.begin(), values.end(), copy);
    return {copy, values.size()};
  }

  std::mutex mutex;
  IdentityIndex strings, modules, functions, frames, contexts;
  std::pmr::monotonic_buffer_resource arena;
  std::deque<Module> module_copies;
  std::vector<std::weak_ptr<const Names>> compared;
};

Names::Names() : writer_(std::make_unique<Writer>()), overloads_(std::make_unique<Overloads>(*this)) {
  Intern(std::string_view());
  Intern(Context());
  Intern(Frame{
      .function = Intern(Function{.module = Intern(Module{.name = "[unknown]"}), .level = Level::kUnknown})});
  for (const char* const name : {"[truncated]", "[pruned]", "[idle threads]"}) {
    const Function function{
        .module = Intern(Module{.name = name}), .symbol = Intern(name), .level = Level::kUnknown};
    Intern(Frame{.function = Intern(function)});
  }
  const StringId idle = FunctionOf(kIdleThreadsFrame).symbol;
  Intern(Context{.comm = idle, .process = idle, .cgroup = idle, .wait = {.state = ThreadState::kBlocked}});
}

Names::~Names() = default;

StringId Names::Intern(std::string_view text) {
  const uint64_t hash = HashText(text);
  const std::lock_guard lock(writer_->mutex);
  const auto [place, added] = writer_->strings.try_emplace(hash, strings_.size());
  if (added) {
    strings_.Append(std::string_view(writer_->Keep(std::span(text)).data(), text.size()), hash);
    bytes_ += sizeof(StringEntry) + kIndexEntryBytes + text.size();
  }
  return StringId{place->second};
}

ModuleId Names::Intern(const Module& module) {
  const uint64_t name_hash = HashText(module.name);
  // A build id says all about the content, wherever the file lies.
  const uint64_t hash = module.build_id.empty() ? Mix(name_hash, HashText(module.path), module.content_key)
                                                : Mix(name_hash, HashText(module.build_id));
  const std::lock_guard lock(writer_->mutex);
  const auto keep = [&] {
    bytes_ += sizeof(Module) + module.name.size() + module.path.size() + module.build_id.size() + 64;
    return &writer_->module_copies.emplace_back(module);
  };
  const auto [place, added] = writer_->modules.try_emplace(hash, modules_.size());
  const ModuleId id{place->second};
  if (added) {
    modules_.Append(keep(), hash, name_hash);
    source_modules_ += module.kind == Module::Kind::kSource;
    bytes_ += sizeof(ModuleEntry) + kIndexEntryBytes;
  } else if ((*this)[id].inspector.expired() && !module.inspector.expired()) {
    modules_[IndexOf(id)].module = keep();  // Readers may still hold the old copy.
  }
  return id;
}

FunctionId Names::Intern(const Function& function) {
  const uint64_t hash = Mix(modules_[IndexOf(function.module)].hash, HashOf(function.symbol),
                            function.start.value, function.level, function.inlined);
  const std::lock_guard lock(writer_->mutex);
  const auto [place, added] = writer_->functions.try_emplace(Mix(hash, function.size), functions_.size());
  if (added) {
    functions_.Append(function, hash);
    bytes_ += sizeof(FunctionEntry) + kIndexEntryBytes;
    if (function.inlined) may_have_inlined_ = true;
  }
  return FunctionId{place->second};
}

FrameId Names::Intern(const Frame& frame) {
  const uint64_t hash = Mix(0, frame.function, frame.address.value, frame.file, frame.line);
  const std::lock_guard lock(writer_->mutex);
  const auto [place, added] = writer_->frames.try_emplace(hash, frames_.size());
  if (added) {
    const bool awaits =
        frame.address.value != 0 && frame.file == StringId{} && !(*this)[frame.function].inlined;
    frames_.Append(frame, awaits ? nullptr : &kNoInlineFrames);
    bytes_ += sizeof(FrameEntry) + kIndexEntryBytes;
    if (awaits) may_have_inlined_ = true;
  }
  return FrameId{place->second};
}

ContextId Names::Intern(const Context& context) {
  const uint64_t hash = IdentityOfContext(context);
  const std::lock_guard lock(writer_->mutex);
  const auto [place, added] = writer_->contexts.try_emplace(hash, contexts_.size());
  if (added) {
    contexts_.Append(context);
    bytes_ += sizeof(Context) + kIndexEntryBytes;
  }
  return ContextId{place->second};
}

void Names::DropIndexes() {
  const std::lock_guard lock(writer_->mutex);
  for (IdentityIndex* const index :
       {&writer_->strings, &writer_->modules, &writer_->functions, &writer_->frames, &writer_->contexts})
    *index = IdentityIndex();
}

void Names::SetInlineFrames(FrameId id, std::span<const FrameId> frames) {
  const std::lock_guard lock(writer_->mutex);
  if (!AwaitsDebugInfo(id)) return;
  if (frames.empty()) {
    frames_[IndexOf(id)].source = &kNoInlineFrames;
    return;
  }
  const std::span<const FrameId> kept = writer_->Keep(frames);
  frames_[IndexOf(id)].source = writer_->Keep(std::span(&kept, 1)).data();
  bytes_ += sizeof kept + kept.size_bytes();
}

std::span<const FrameId> Names::InlineFrames(FrameId id) const {
  const std::span<const FrameId>* const source = frames_[IndexOf(id)].source;
  return source != nullptr ? *source : kNoInlineFrames;
}

uint64_t Names::HashOfName(FunctionId id, NameStyle style) const {
  FunctionEntry& entry = functions_[IndexOf(id)];
  if (style == NameStyle::kRaw && entry.function.symbol != StringId{}) return HashOf(entry.function.symbol);
  std::atomic<uint64_t>& kept = style == NameStyle::kFull        ? entry.full_name_hash
                                : style == NameStyle::kSignature ? entry.signature_hash
                                                                 : entry.plain_name_hash;
  uint64_t hash = kept.load(std::memory_order_relaxed);
  if (hash == 0) {
    hash = HashText(NameInStyle(*this, id, style));
    kept.store(hash, std::memory_order_relaxed);
  }
  return hash;
}

bool Names::IsOverloaded(FunctionId id) const {
  const uint64_t name = Overloads::KeyOf(*this, id);
  return name != 0 &&
         (overloads_->Include(name, Overloads::Among::kAllModules) || IsComparedByParameters(id));
}

bool Names::IsComparedByParameters(FunctionId id) const {
  const uint64_t name = Overloads::KeyOf(*this, id);
  if (name == 0) return false;
  std::unique_lock lock(writer_->mutex);
  const std::vector<std::weak_ptr<const Names>> others = writer_->compared;
  lock.unlock();
  const auto has_it = [name](const Names* names) {
    return names != nullptr && names->overloads_->Include(name, Overloads::Among::kOneModule);
  };
  return has_it(this) ||
         std::ranges::any_of(others, [&](const auto& other) { return has_it(other.lock().get()); });
}

void Names::CompareWith(std::vector<std::weak_ptr<const Names>> others) {
  const std::lock_guard lock(writer_->mutex);
  writer_->compared = std::move(others);
}

std::string FunctionName(const Names& names, FunctionId function, NameStyle style) {
  const bool needs_parameters = style == NameStyle::kPlain && names.IsOverloaded(function);
  return NameInStyle(names, function, needs_parameters ? NameStyle::kSignature : style);
}

std::string BareFunctionName(const Names& names, FunctionId function) {
  return NameInStyle(names, function, NameStyle::kPlain);
}

std::vector<std::string> SpellingsOf(const Names& names, FunctionId function) {
  const std::string_view symbol = names[names[function].symbol];
  std::vector<std::string> spellings = {BareFunctionName(names, function)};
  const auto add = [&](std::string_view mangled) {
    spellings.emplace_back(mangled);
    for (const NameStyle style : {NameStyle::kPlain, NameStyle::kSignature, NameStyle::kFull})
      spellings.push_back(DisplayName(mangled, style));
  };
  if (!symbol.empty()) add(symbol);
  if (symbol.find(kFoldedSeparator) == symbol.npos) return spellings;
  for (const std::string_view folded : Split(symbol, kFoldedSeparator)) add(folded);
  return spellings;
}

}  // namespace ptop
