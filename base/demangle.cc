#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // Where Red Hat keeps it.
#endif

#include <pthread.h>

#include <algorithm>
#include <csetjmp>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/safe_text.h"
#include "base/text.h"

namespace ptop {
namespace {

// Back-references let a short hostile symbol expand exponentially, so the demanglers' output is cut off.
constexpr size_t kMaxDemangledBytes = 65536;
// libiberty's tables and recursion are on the stack. Up to this length, any thread has room for them.
constexpr size_t kLongestOrdinarySymbol = 1024;
constexpr uint64_t kMostDemanglerStackBytes = 256 << 20;
constexpr std::string_view kDigits = "0123456789";

struct DemangledText {
  std::string text;
  // For leaving libiberty early. An exception could not pass through it, as it has no unwind tables on 32-bit
  // ARM.
  std::jmp_buf too_long;
};

void AppendDemangled(const char* piece, size_t size, void* output) {
  auto& demangled = *static_cast<DemangledText*>(output);
  if (demangled.text.size() + size > kMaxDemangledBytes) {
    demangled.text += "...";
    std::longjmp(demangled.too_long, 1);
  }
  demangled.text.append(piece, size);
}

// Returns false if `mangled` is neither Rust nor C++.
bool DemangleRustOrCpp(const char* mangled, NameStyle style, DemangledText& demangled) {
  if (setjmp(demangled.too_long) != 0) return true;
  // Legacy Rust names are valid C++ names too, so Rust goes first.
  const int verbose = style == NameStyle::kFull ? DMGL_VERBOSE : 0;
  if (rust_demangle_callback(mangled, verbose, AppendDemangled, &demangled)) return true;
  demangled.text.clear();
  int options = DMGL_NO_RECURSE_LIMIT;
  if (style != NameStyle::kPlain) options |= DMGL_PARAMS | DMGL_ANSI;
  if (style == NameStyle::kSignature) options |= DMGL_RET_DROP;
  return cplus_demangle_v3_callback(mangled, options, AppendDemangled, &demangled);
}

// Runs a demangler, for a long symbol on a thread whose stack has room for the worst that it could need.
bool RunDemangler(std::string_view mangled, std::function<bool()> demangle) {
  if (mangled.size() <= kLongestOrdinarySymbol) return demangle();
  const auto count = [&](char letter) -> uint64_t { return std::ranges::count(mangled, letter); };
  // One of its tables has an entry for each pair of a template and a reference.
  const uint64_t bytes =
      (2 << 20) + 1024 * uint64_t{mangled.size()} + 64 * count('I') * (count('R') + count('O'));
  if (bytes > kMostDemanglerStackBytes) return false;
  const auto run = [](void* call) { return (*static_cast<std::function<bool()>*>(call))() ? call : nullptr; };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread;
  void* succeeded = nullptr;
  if (pthread_attr_setstacksize(&attributes, bytes) == 0 &&
      pthread_create(&thread, &attributes, run, &demangle) == 0)
    pthread_join(thread, &succeeded);
  pthread_attr_destroy(&attributes);
  return succeeded != nullptr;
}

std::optional<std::string> TakeDemangled(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

// The D demangler's output cannot be cut off, so this bounds beforehand what its back-references can make
// of a symbol. Each is a Q and a distance in base 26, and repeats a name or at most all up to itself.
bool DSymbolStaysSmall(std::string_view symbol) {
  constexpr uint64_t kMostExpandedBytes = 16 << 20;
  std::vector<uint64_t> expanded_before(symbol.size() + 1);
  for (size_t at = 0; at < symbol.size(); ++at) {
    uint64_t size = 1, distance = 0;
    for (size_t next = at + 1; symbol[at] == 'Q' && next < symbol.size() && distance <= at; ++next) {
      const bool is_last = symbol[next] >= 'a';
      distance = distance * 26 + static_cast<uint8_t>(symbol[next] - (is_last ? 'a' : 'A'));
      if (!is_last) continue;
      if (distance <= at && kDigits.find(symbol[at - distance]) == kDigits.npos)
        size += expanded_before[at] - expanded_before[at - distance];
      break;
    }
    if ((expanded_before[at + 1] = expanded_before[at] + size) > kMostExpandedBytes) return false;
  }
  return true;
}

// `a.f(int[]) const` as `a.f`.
std::string WithoutDParameters(std::string name) {
  int depth = 0;
  for (size_t at = name.rfind(')') + 1; at-- > 0;) {
    depth += (name[at] == ')') - (name[at] == '(');
    if (depth != 0) continue;
    const bool ends_name = name.find('.', name.rfind(')')) == name.npos;
    if (ends_name && at > 0 && name[at - 1] != '!') name.resize(at);
    break;
  }
  return name;
}

std::optional<std::string> DemangleD(const std::string& symbol, NameStyle style) {
  std::optional<std::string> name;
  const auto demangle = [&] { return (name = TakeDemangled(dlang_demangle(symbol.c_str(), 0))).has_value(); };
  if (!DSymbolStaysSmall(symbol) || !RunDemangler(symbol, demangle) || !name) return std::nullopt;
  name->resize(std::min(name->size(), kMaxDemangledBytes));
  return style == NameStyle::kPlain ? WithoutDParameters(*std::move(name)) : name;
}

// `camlStdlib__List__$40_12` is `Stdlib.List.@_12`.
std::string DemangleOcaml(std::string_view symbol) {
  std::string name;
  for (symbol.remove_prefix(4); !symbol.empty();) {
    const bool escaped = symbol.size() >= 3 && symbol[0] == '$';
    const std::optional<uint8_t> byte =
        escaped ? ParseInteger<uint8_t>(symbol.substr(1, 2), 16) : std::nullopt;
    const bool separates = symbol.starts_with("__");
    name += byte ? static_cast<char>(*byte) : separates ? '.' : symbol[0];
    symbol.remove_prefix(byte ? 3 : separates ? 2 : 1);
  }
  return name;
}

// libiberty puts what is not Ada in angle brackets.
std::optional<std::string> DemangleAda(const std::string& symbol) {
  // Its buffer is too small for a symbol that repeats stream attributes, which an S begins.
  if (symbol.find('S') != symbol.npos) return std::nullopt;
  const std::optional<std::string> name = TakeDemangled(ada_demangle(symbol.c_str(), 0));
  return name && !name->starts_with('<') ? name : std::nullopt;
}

bool HasPrefixThen(std::string_view symbol, std::string_view prefix, char least, char most) {
  return symbol.size() > prefix.size() && symbol.starts_with(prefix) && symbol[prefix.size()] >= least &&
         symbol[prefix.size()] <= most;
}

bool IsDSymbol(std::string_view symbol) {
  return HasPrefixThen(symbol, "_D", '1', '9') || symbol == "_Dmain";
}
bool IsOcamlSymbol(std::string_view symbol) { return HasPrefixThen(symbol, "caml", 'A', 'Z'); }

// Where the part that compilers and linkers append begins. Legacy Rust has dots inside its names.
size_t SuffixStart(std::string_view symbol) {
  const size_t rust_hash = symbol.rfind("17h");
  const bool legacy_rust =
      rust_hash != std::string_view::npos && rust_hash + 19 < symbol.size() && symbol[rust_hash + 19] == 'E';
  return std::min(symbol.find_first_of(".@", legacy_rust ? rust_hash : 0), symbol.size());
}

// These numbers follow the content or path of a whole source file, so they differ from build to build.
std::string WithoutBuildNumbers(std::string_view symbol) {
  std::string kept(symbol);
  for (const std::string_view mark : {".llvm.", ".__uniq."}) {
    for (size_t at = 0; (at = kept.find(mark, at)) != kept.npos;) {
      const size_t end = std::min(kept.find_first_not_of(kDigits, at + mark.size()), kept.size());
      if (end == at + mark.size() || (end < kept.size() && kept[end] != '.' && kept[end] != '@')) break;
      kept.erase(at, end - at);
    }
  }
  return kept;
}

std::optional<std::string> DemangleStem(const std::string& stem, NameStyle style, std::string_view language) {
  if (IsDSymbol(stem)) return DemangleD(stem, style);
  if (!LooksMangled(stem))
    return language == "ada" || stem.starts_with("_ada_") ? DemangleAda(stem) : std::nullopt;
  DemangledText demangled;
  if (!RunDemangler(stem, [&] { return DemangleRustOrCpp(stem.c_str(), style, demangled); }))
    return std::nullopt;
  return std::move(demangled.text);
}

std::string DemangleOne(std::string_view whole, NameStyle style, std::string_view language) {
  const std::string symbol = WithoutBuildNumbers(whole);
  if (IsOcamlSymbol(symbol)) return DemangleOcaml(symbol);
  const size_t suffix = SuffixStart(symbol);
  const std::optional<std::string> stem = DemangleStem(symbol.substr(0, suffix), style, language);
  return stem ? *stem + symbol.substr(suffix) : symbol;
}

}  // namespace

bool LooksMangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R") || IsDSymbol(symbol) || IsOcamlSymbol(symbol);
}

bool MayBeOverloaded(std::string_view symbol) { return symbol.starts_with("_Z") || IsDSymbol(symbol); }

std::string DisplayName(std::string_view symbol, NameStyle style, std::string_view language) {
  if (style == NameStyle::kRaw) return SafeText(symbol);
  std::string name;
  for (size_t end = 0; (end = symbol.find(kFoldedSeparator)) != symbol.npos; symbol.remove_prefix(end + 1)) {
    if (name.size() > kMaxDemangledBytes) return SafeText(name + "...");
    name += DemangleOne(symbol.substr(0, end), style, language) + kFoldedSeparator;
  }
  return SafeText(name + DemangleOne(symbol, style, language));
}

}  // namespace ptop
