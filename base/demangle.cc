#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>

#include "base/safe_text.h"

namespace ptop {
namespace {

// Back-references let a short hostile symbol expand exponentially, so the demanglers' output is cut off.
constexpr size_t kMaxDemangledBytes = 16384;
struct DemangledTooLong {};

void AppendDemangled(const char* piece, size_t size, void* output) {
  auto& text = *static_cast<std::string*>(output);
  if (text.size() + size > kMaxDemangledBytes) throw DemangledTooLong();
  text.append(piece, size);
}

// Empty if `mangled` is neither Rust nor C++.
std::string Demangle(const std::string& mangled, NameStyle style) {
  const bool full = style == NameStyle::kFull;
  std::string text;
  try {
    // Legacy Rust names are valid C++ names too, so Rust goes first.
    if (rust_demangle_callback(mangled.c_str(), full ? DMGL_VERBOSE : 0, AppendDemangled, &text)) return text;
    text.clear();
    const int options = full ? DMGL_PARAMS | DMGL_ANSI : 0;
    if (cplus_demangle_v3_callback(mangled.c_str(), options, AppendDemangled, &text)) return text;
  } catch (const DemangledTooLong&) {
    return text + "...";
  }
  return "";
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
  const std::string name = Demangle(std::string(symbol.substr(0, suffix)), style);
  return name.empty() ? SafeText(symbol) : SafeText(name + std::string(symbol.substr(suffix)));
}

}  // namespace ptop
