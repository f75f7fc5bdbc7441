#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // Where Red Hat keeps it.
#endif

#include <algorithm>
#include <csetjmp>

#include "base/safe_text.h"

namespace ptop {
namespace {

// Back-references let a short hostile symbol expand exponentially, so the demanglers' output is cut off.
constexpr size_t kMaxDemangledBytes = 16384;

struct DemangledText {
  std::string text;
  // An exception could not pass through libiberty, which has no unwind tables on 32-bit ARM.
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
bool Demangle(const char* mangled, bool full, DemangledText& demangled) {
  if (setjmp(demangled.too_long) != 0) return true;
  // Legacy Rust names are valid C++ names too, so Rust goes first.
  if (rust_demangle_callback(mangled, full ? DMGL_VERBOSE : 0, AppendDemangled, &demangled)) return true;
  demangled.text.clear();
  return cplus_demangle_v3_callback(mangled, full ? DMGL_PARAMS | DMGL_ANSI : 0, AppendDemangled, &demangled);
}

// Where the part that compilers and linkers append begins. Legacy Rust has dots inside its names.
size_t SuffixStart(std::string_view symbol) {
  const size_t rust_hash = symbol.rfind("17h");
  const bool legacy_rust =
      rust_hash != std::string_view::npos && rust_hash + 19 < symbol.size() && symbol[rust_hash + 19] == 'E';
  return std::min(symbol.find_first_of(".@", legacy_rust ? rust_hash : 0), symbol.size());
}

}  // namespace

std::string DisplayName(std::string_view symbol, NameStyle style) {
  if (style == NameStyle::kRaw || !(symbol.starts_with("_Z") || symbol.starts_with("_R")))
    return SafeText(symbol);
  const size_t suffix = SuffixStart(symbol);
  DemangledText demangled;
  if (!Demangle(std::string(symbol.substr(0, suffix)).c_str(), style == NameStyle::kFull, demangled))
    return SafeText(symbol);
  return SafeText(demangled.text.append(symbol.substr(suffix)));
}

}  // namespace ptop
