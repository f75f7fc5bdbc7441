#include "symbols/kernel/kallsyms.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/byte_reader.h"
#include "base/hex_field.h"
#include "base/privilege_advice.h"
#include "base/text.h"

namespace ptop {
namespace {

constexpr size_t kMostKallsymsBytes = 128 << 20;
constexpr size_t kKallsymsBufferBytes = 32 << 10;  // So a name's size fits its field.
// The list has no sizes. This bounds a function that no symbol of its own module follows.
constexpr uint64_t kLongestLastFunction = 16 << 10;

Status HiddenAddressesStatus(const std::string& path) {
  return Failure("kernel functions have no names, because {} hides their addresses; {}", path,
                 path == "/proc/kallsyms"
                     ? HowToSeeKernelAddresses()
                     : "copy /proc/kallsyms as root, with kernel.kptr_restrict at 0 or 1");
}

}  // namespace

std::string_view Kallsyms::NameOf(const Entry& entry) const {
  return AsText({names_.data() + entry.name, entry.name_size});
}

uint16_t Kallsyms::ModuleNumber(std::string_view name) {
  if (!loaded_.empty() && modules_[loaded_.back().module] == name) return loaded_.back().module;
  if (modules_.size() < UINT16_MAX) modules_.emplace_back(name);
  return modules_.size() - 1;
}

// `ADDRESS TYPE NAME`, and for what was loaded later a tab and `[MODULE]`.
[[gnu::flatten]] void Kallsyms::ParseLine(std::string_view line) {
  const std::optional<uint64_t> start = TakeHexField(line);
  if (!start || line.size() < 3 || line[1] != ' ') return;
  const char type = static_cast<char>(line[0] | 0x20);
  std::string_view name = line.substr(2);
  if (name.back() == '\r') name.remove_suffix(1);
  uint16_t module = 0;
  if (const size_t bracket = name.ends_with(']') ? name.rfind('[') : 0;
      bracket != 0 && bracket < name.size()) {
    module = ModuleNumber(name.substr(bracket + 1, name.size() - bracket - 2));
    name = Trim(name.substr(0, bracket));
  }
  const bool is_text = type == 't' || type == 'w';
  if (is_text && *start == 0 && kernel_.empty()) return Finish(HiddenAddressesStatus(path_));
  if (name.empty() || name[0] == '$' || name[0] == '.') return;  // ARM's mapping symbols, and local labels.
  std::vector<Entry>& entries = module ? loaded_ : kernel_;
  // Of the kernel's data, only a symbol that ends a function matters, and `_text`, which ARM has as data.
  const bool ends_function = module || !ordered_ || (!entries.empty() && entries.back().is_function);
  if (!is_text && !ends_function && name != "_text") return;
  if (!module && !entries.empty() && *start < entries.back().start) ordered_ = false;
  if (!is_text && name != "_text") name = {};
  entries.push_back({*start, static_cast<uint32_t>(names_size_), static_cast<uint16_t>(name.size() & 0x7fff),
                     is_text && name != "_etext" && name != "_einittext", module});
  names_size_ += name.copy(reinterpret_cast<char*>(names_.data()) + names_size_, name.size());
}

void Kallsyms::ReadMore() {
  if (!fd_.valid()) {
    names_ = SparseMemory::Reserve(kMostKallsymsBytes);
    if (names_.data()) fd_.Reset(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!fd_.valid())
      return Finish(Failure("kernel functions have no names: cannot open {}: {}", path_, ErrnoText(errno)));
    buffer_.resize(kKallsymsBufferBytes);
    kernel_.reserve(1 << 17);
  }
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_.get(), &buffer_[buffered_], buffer_.size() - buffered_));
  if (count < 0) return Finish(Failure("cannot read {}: {}", path_, ErrnoText(errno)));
  if ((bytes_read_ += count) > kMostKallsymsBytes)
    return Finish(Failure("{} is longer than the limit of {} MiB", path_, kMostKallsymsBytes >> 20));
  std::string_view text(buffer_.data(), buffered_ + count);
  for (size_t end = 0; !complete_ && (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1))
    ParseLine(text.substr(0, end));
  if (count == 0) ParseLine(text);
  if (complete_) return;
  if (count == 0 || text.size() == buffer_.size()) {
    return Finish(kernel_.empty()
                      ? Failure("{} lists no kernel functions; it must be a copy of /proc/kallsyms", path_)
                      : OkStatus());
  }
  std::memmove(buffer_.data(), text.data(), buffered_ = text.size());
}

void Kallsyms::Finish(Status status) {
  complete_ = true;
  status_ = std::move(status);
  fd_.Reset();
  const auto earlier = [](const Entry& a, const Entry& b) { return a.start < b.start; };
  if (!std::is_sorted(kernel_.begin(), kernel_.end(), earlier))
    std::stable_sort(kernel_.begin(), kernel_.end(), earlier);
  std::stable_sort(loaded_.begin(), loaded_.end(), earlier);
}

std::optional<KernelSymbols::Symbol> Kallsyms::FindIn(const std::vector<Entry>& entries,
                                                      RuntimeAddress address) const {
  const auto next = std::partition_point(entries.begin(), entries.end(),
                                         [&](const Entry& entry) { return entry.start <= address.value; });
  if (next == entries.begin()) return std::nullopt;
  // Of aliases, perf takes the last.
  auto found = next - 1;
  while (!found->is_function && found->name_size == 0 && found != entries.begin() &&
         found[-1].start == found->start)
    --found;
  uint64_t size = next == entries.end() ? kLongestLastFunction : next->start - found->start;
  if (next != entries.end() &&
      (next->module != found->module || modules_[found->module] == "bpf" || size >> 20))
    size = std::min(size, kLongestLastFunction);
  if (!found->is_function || address.value - found->start >= size) return std::nullopt;
  return KernelSymbols::Symbol{NameOf(*found), modules_[found->module], {found->start}, size};
}

std::optional<KernelSymbols::Symbol> Kallsyms::Find(RuntimeAddress address) {
  while (!complete_ && (!ordered_ || kernel_.empty() || kernel_.back().start <= address.value)) ReadMore();
  if (std::optional<KernelSymbols::Symbol> symbol = FindIn(kernel_, address)) return symbol;
  while (!complete_) ReadMore();
  return FindIn(loaded_, address);
}

std::optional<RuntimeAddress> Kallsyms::AddressOf(std::string_view name) {
  for (size_t checked = 0;; ReadMore()) {
    // Finishing may have sorted them.
    if (complete_) checked = 0;
    for (; checked < kernel_.size(); ++checked) {
      if (NameOf(kernel_[checked]) == name) return RuntimeAddress{kernel_[checked].start};
    }
    if (complete_) break;
  }
  for (const Entry& entry : loaded_) {
    if (NameOf(entry) == name) return RuntimeAddress{entry.start};
  }
  return std::nullopt;
}

void Kallsyms::Forget(RuntimeAddress start) {
  auto entry = std::partition_point(loaded_.begin(), complete_ ? loaded_.end() : loaded_.begin(),
                                    [&](const Entry& other) { return other.start < start.value; });
  for (; entry != loaded_.end() && entry->start == start.value; ++entry) entry->is_function = false;
}

}  // namespace ptop
