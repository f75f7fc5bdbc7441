#include "collector/runtimes/v8/layout.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

namespace ptop::v8 {
namespace {

struct KnownVersion {
  int major, minor;
  Layout::Offsets offsets;
};

// In the order of Layout::Offsets.
constexpr std::array<KnownVersion, 4> kKnownVersions = {{
    {10, 2, {24, 16, 32, 48, false, 32, 16, 24, 48, 40, 2, 6, -40, false}},  // Node 18
    {11, 3, {24, 16, 32, 48, false, 32, 16, 24, 48, 56, 2, 6, -40, false}},  // Node 20
    {12, 4, {32, 16, 32, 48, false, 24, 8, 16, 48, 52, 2, 6, -48, false}},   // Node 22
    {13, 6, {32, 24, 40, 56, true, 24, 8, 16, 52, 56, 3, 7, -48, true}},     // Node 24
}};

constexpr size_t kMostBytecodeSizes = size_t{3} * 256;

// The integers that V8 exports for post-mortem debuggers.
class DebuggerConstants {
 public:
  explicit DebuggerConstants(RuntimeImage& image) : image_(image) {
    constexpr std::string_view kPrefix = "v8dbg_";
    image.VisitSymbols(kPrefix, [&](std::string_view name, ProcessRange range) {
      addresses_.emplace(name.substr(kPrefix.size()), range.start);
    });
  }

  bool empty() const { return addresses_.empty(); }
  // A name ends with a C++ type, which changes between versions. Negative if there is none.
  int StartingWith(const std::string& prefix) const {
    const auto found = addresses_.lower_bound(prefix);
    return found != addresses_.end() && found->first.starts_with(prefix) ? image_.Constant<int>(found->second)
                                                                         : -1;
  }
  int Type(const std::string& name) const { return StartingWith("type_" + name + "__"); }

 private:
  RuntimeImage& image_;
  std::map<std::string, uint64_t> addresses_;
};

Layout::Types TypesOf(const DebuggerConstants& constants) {
  return {.map = constants.Type("Map"),
          .oddball = constants.Type("Oddball"),
          .first_closure = constants.Type("JSFunction"),
          .shared_info = constants.Type("SharedFunctionInfo"),
          .shared_info_wrapper = constants.Type("SharedFunctionInfoWrapper"),
          .scope_info = constants.Type("ScopeInfo"),
          .script = constants.Type("Script"),
          .debug_info = constants.Type("DebugInfo"),
          .bytecode_array = constants.Type("BytecodeArray"),
          .interpreter_data = constants.Type("InterpreterData"),
          .code = constants.Type("Code"),
          .instruction_stream = constants.Type("InstructionStream"),
          .byte_array = constants.Type("ByteArray"),
          .trusted_byte_array = constants.Type("TrustedByteArray"),
          .fixed_array = constants.Type("FixedArray"),
          .trusted_fixed_array = constants.Type("TrustedFixedArray"),
          .protected_fixed_array = constants.Type("ProtectedFixedArray"),
          .weak_fixed_array = constants.Type("WeakFixedArray"),
          .trusted_weak_fixed_array = constants.Type("TrustedWeakFixedArray")};
}

int VersionPart(RuntimeImage& image, const std::string& part) {
  const std::optional<ProcessRange> symbol = image.AnySymbol("_ZN2v88internal7Version6" + part + "_E");
  return symbol ? image.Constant<int>(symbol->start) : 0;
}

bool IsHeaderSize(int size) { return size >= 16 && size <= 128; }

}  // namespace

StatusOr<std::optional<Layout>> ReadLayout(RuntimeImage& image) {
  const DebuggerConstants constants(image);
  if (constants.empty()) return std::optional<Layout>();

  const int major = VersionPart(image, "major"), minor = VersionPart(image, "minor");
  const auto known = std::find_if(
      kKnownVersions.begin(), kKnownVersions.end(),
      [&](const KnownVersion& version) { return version.major == major && version.minor == minor; });
  if (known == kKnownVersions.end())
    return Failure("ptop knows Node 18, 20, 22 and 24, and this one has V8 {}.{}", major, minor);

  Layout layout{.types = TypesOf(constants), .offsets = known->offsets};
  layout.bytecode_header_size = constants.StartingWith("class_BytecodeArray__data__");
  layout.code_header_size = constants.StartingWith(layout.types.instruction_stream < 0
                                                       ? "class_Code__instruction_start__"
                                                       : "class_InstructionStream__instruction_start__");
  layout.baseline_kind = constants.StartingWith("CodeKindBaseline");
  if (constants.StartingWith("TaggedSize") != 8 ||
      constants.StartingWith("class_JSFunction__shared__") != layout.offsets.closure_shared_info ||
      constants.StartingWith("class_SharedFunctionInfo__flags__") != layout.offsets.shared_flags ||
      !IsHeaderSize(layout.bytecode_header_size) || !IsHeaderSize(layout.code_header_size)) {
    return Failure("its V8 was built with unusual options, such as pointer compression");
  }
  const std::optional<ProcessRange> sizes =
      image.AnySymbol("_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE");
  if (sizes && sizes->size <= kMostBytecodeSizes)
    layout.bytecode_sizes = image.BytesAt(sizes->start, sizes->size);
  return std::optional(std::move(layout));
}

}  // namespace ptop::v8
