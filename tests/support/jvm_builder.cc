#include "tests/support/jvm_builder.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "base/text.h"

namespace ptop {
namespace {

constexpr uint64_t kImageStart = 0x10000, kImageBytes = 0x5000;
constexpr uint64_t kSegmentShift = 7, kSlotBytes = 0x400, kSlots = 5;
// Where the parts of a blob are.
constexpr uint64_t kBlobCode = 0x100, kBlobStubs = 0x200, kBlobMetadata = 0x280, kBlobScopes = 0x300,
                   kBlobPcDescs = 0x380;

// On each line a type, then its fields, of a word each. A field marked < is in versions before 23 only, and >
// in the others.
constexpr std::string_view kFakeTypes =
    "HeapBlock HeapBlock::Header::_used\n"
    "PcDesc PcDesc::_pc_offset PcDesc::_scope_decode_offset PcDesc::_flags\n"
    "nmethod CodeBlob::_name CodeBlob::_size CodeBlob::_frame_size <CodeBlob::_code_begin "
    ">CodeBlob::_code_offset "
    "CodeBlob::_data_offset nmethod::_method nmethod::_compile_id nmethod::_stub_offset "
    "nmethod::_orig_pc_offset "
    "nmethod::_osr_entry_point nmethod::_verified_entry_offset nmethod::_deopt_handler_offset "
    "nmethod::_scopes_pcs_offset <nmethod::_metadata_offset <CompiledMethod::_scopes_data_begin "
    "<nmethod::_dependencies_offset >nmethod::_immutable_data >nmethod::_immutable_data_size "
    ">nmethod::_scopes_data_offset >CodeBlob::_mutable_data >CodeBlob::_mutable_data_size "
    ">CodeBlob::_relocation_size\n"
    "Method Method::_constMethod\n"
    "ConstMethod ConstMethod::_constants ConstMethod::_constMethod_size ConstMethod::_flags "
    "ConstMethod::_code_size "
    "ConstMethod::_name_index\n"
    "ConstantPool ConstantPool::_pool_holder ConstantPool::_length ConstantPool::_source_file_name_index\n"
    "InstanceKlass Klass::_name InstanceKlass::_constants\n"
    "Symbol Symbol::_length Symbol::_body\n"
    "GrowableArray GrowableArrayBase::_len GrowableArray<int>::_data\n"
    "VirtualSpace VirtualSpace::_low_boundary VirtualSpace::_high_boundary\n"
    "CodeHeap CodeHeap::_memory padding::_high_boundary CodeHeap::_segmap CodeHeap::_log2_segment_size\n"
    "statics Abstract_VM_Version::_vm_major_version StubRoutines::_call_stub_return_address "
    "CodeCache::_heaps";

class NamingStack : public RuntimeStack {
 public:
  std::span<const WalkedFrame> frames() const override { return walked; }
  const StackDump& dump() const override { return stack_dump; }
  bool is_whole() const override { return false; }
  std::string_view SymbolOf(size_t /*frame*/) const override { return ""; }
  const CopiedLists* copied() const override { return nullptr; }
  uint64_t batch() const override { return 0; }
  bool wants_all_lines() const override { return true; }
  void Place(size_t /*frame*/, const LanguageFunction& function, uint32_t line) override {
    names.push_back(fmt::format("{}:{}", function.name(), line));
  }
  void PlaceUnknown(size_t /*frame*/) override { names.emplace_back("[unknown]"); }
  void MarkOwn(size_t frame) override {
    if (JvmBuilder::kLibjvm.Contains(walked.at(frame).cursor.pc)) names.emplace_back("[root]");
  }
  void Drop(size_t /*frame*/) override {}
  void MarkCut() override {}

  std::vector<WalkedFrame> walked;
  StackDump stack_dump;
  std::vector<std::string> names;
};

}  // namespace

JvmBuilder::JvmBuilder(uint32_t version, std::string_view missing_field)
    : version_(version), image_(kImageBytes, 0) {
  WriteTables(missing_field);
  heap_ = Allocate(kSlots * kSlotBytes);
  std::string segment_map;
  for (size_t segment = 0; segment < kSlots * kSlotBytes >> kSegmentShift; ++segment)
    segment_map += static_cast<char>(segment % (kSlotBytes >> kSegmentShift));
  const uint64_t heap = Allocate(sizes_["CodeHeap"]), list = Allocate(sizes_["GrowableArray"]),
                 items = Allocate(8);
  Set(heap, "VirtualSpace::_low_boundary", heap_);
  Set(heap, "VirtualSpace::_high_boundary", heap_ + kSlots * kSlotBytes);
  Set(heap, "CodeHeap::_segmap", AddText(segment_map));
  Set(heap, "CodeHeap::_log2_segment_size", kSegmentShift);
  PutWord(items, heap);
  Set(list, "GrowableArrayBase::_len", 1);
  Set(list, "GrowableArray<int>::_data", items);
  interpreter_ = PutBlob(kSlots - 1, "Interpreter") + kBlobCode;
  call_stub_return_ = PutBlob(kSlots - 2, "StubRoutines (1)") + kBlobCode;
  Set(0, "CodeCache::_heaps", list);
  Set(0, "Abstract_VM_Version::_vm_major_version", version);
  Set(0, "StubRoutines::_call_stub_return_address", call_stub_return_);
}

void JvmBuilder::WriteTables(std::string_view missing_field) {
  // First, so that they are in the same place in every version.
  uint64_t variable = Allocate(128);
  std::vector<uint64_t> types, fields;
  const uint64_t word_type = AddText("address");
  for (const std::string_view description : Split(kFakeTypes, '\n')) {
    const std::vector<std::string_view> words = Split(description, ' ');
    const uint64_t base = words[0] == "statics" ? Allocate(8 * words.size()) : 0;
    uint64_t& size = sizes_[std::string(words[0])];
    for (std::string_view name : std::span(words).subspan(1)) {
      const bool is_absent = name.starts_with(version_ < 23 ? '>' : '<') || name == missing_field;
      name.remove_prefix(name.find_first_not_of("<>"));
      offsets_[std::string(name)] = base + size;
      const size_t colons = name.rfind("::");
      if (!is_absent)
        fields.insert(fields.end(), {AddText(name.substr(0, colons)), AddText(name.substr(colons + 2)),
                                     word_type, base != 0, base + size});
      size += 8;
    }
    types.insert(types.end(), {AddText(words[0]), size});
  }
  const auto add_table = [this](const std::vector<uint64_t>& words) {
    const uint64_t table = Allocate(8 * (words.size() + 1));
    for (size_t index = 0; index < words.size(); ++index) PutWord(table + 8 * index, words[index]);
    return table;
  };
  const std::map<std::string, uint64_t> variables = {
      {"Types", add_table(types)},       {"TypeEntryTypeNameOffset", 0},
      {"TypeEntrySizeOffset", 8},        {"TypeEntryArrayStride", 16},
      {"Structs", add_table(fields)},    {"StructEntryTypeNameOffset", 0},
      {"StructEntryFieldNameOffset", 8}, {"StructEntryTypeStringOffset", 16},
      {"StructEntryIsStaticOffset", 24}, {"StructEntryOffsetOffset", 32},
      {"StructEntryAddressOffset", 32},  {"StructEntryArrayStride", 40}};
  for (const auto& [name, value] : variables)
    PutWord(symbols_[name] = std::exchange(variable, variable + 8), value);
}

bool JvmBuilder::Read(uint64_t address, std::span<std::byte> bytes) {
  const uint64_t offset = address - kImageStart;
  if (offset > image_.size() || image_.size() - offset < bytes.size()) return false;
  std::memcpy(bytes.data(), image_.data() + offset, bytes.size());
  return true;
}

uint64_t JvmBuilder::Allocate(size_t size) {
  return kImageStart + std::exchange(used_, used_ + (size + 7) / 8 * 8);
}
void JvmBuilder::Put(uint64_t address, std::string_view bytes) {
  image_.replace(address - kImageStart, bytes.size(), bytes);
}
void JvmBuilder::PutWord(uint64_t address, uint64_t value) {
  Put(address, {reinterpret_cast<const char*>(&value), sizeof value});
}
void JvmBuilder::Set(uint64_t object, const std::string& field, uint64_t value) {
  PutWord(object + offsets_.at(field), value);
}

uint64_t JvmBuilder::AddText(std::string_view text) {
  const uint64_t address = Allocate(text.size() + 1);
  Put(address, text);
  return address;
}

uint64_t JvmBuilder::AddSymbol(std::string_view text) {
  const uint64_t symbol = Allocate(8);
  Set(symbol, "Symbol::_length", text.size());
  AddText(text);
  return symbol;
}

uint64_t JvmBuilder::AddMethod(std::string_view class_name, std::string_view name, uint16_t line,
                               uint64_t replaced) {
  constexpr uint64_t kBytecodeBytes = 16, kLineTableBytes = 8;
  const uint64_t klass = Allocate(sizes_["InstanceKlass"]), pool = Allocate(sizes_["ConstantPool"] + 24);
  Set(klass, "Klass::_name", AddSymbol(class_name));
  Set(klass, "InstanceKlass::_constants", pool);
  Set(pool, "ConstantPool::_pool_holder", klass);
  Set(pool, "ConstantPool::_length", 3);
  Set(pool, "ConstantPool::_source_file_name_index", 2);
  PutWord(pool + sizes_["ConstantPool"] + 8, AddSymbol(name));
  PutWord(pool + sizes_["ConstantPool"] + 16, AddSymbol("Fake.java"));

  const uint64_t header = sizes_["ConstMethod"], size = header + kBytecodeBytes + kLineTableBytes;
  const uint64_t body = replaced != 0 ? BytecodeOf(replaced) - header : Allocate(size);
  Set(body, "ConstMethod::_constants", pool);
  Set(body, "ConstMethod::_constMethod_size", size / 8);
  Set(body, "ConstMethod::_flags", 1);
  Set(body, "ConstMethod::_code_size", kBytecodeBytes);
  Set(body, "ConstMethod::_name_index", 1);
  const int bias = version_ >= 20 ? 1 : 0;
  Put(body + header + kBytecodeBytes,
      std::string{'\xff', static_cast<char>(bias), static_cast<char>(2 * line + bias), 8 << 3 | 1});
  const uint64_t method = replaced != 0 ? replaced : Allocate(sizes_["Method"]);
  Set(method, "Method::_constMethod", body);
  return method;
}

uint64_t JvmBuilder::BytecodeOf(uint64_t method) { return Get(method).value_or(0) + sizes_["ConstMethod"]; }

uint64_t JvmBuilder::PutBlob(size_t slot, std::string_view name) {
  const uint64_t block = heap_ + slot * kSlotBytes, blob = block + sizes_["HeapBlock"];
  Put(block, std::string(kSlotBytes, 0));
  Set(block, "HeapBlock::Header::_used", 1);
  Set(blob, "CodeBlob::_name", AddText(name));
  Set(blob, "CodeBlob::_size", kSlotBytes - sizes_["HeapBlock"]);
  return blob;
}

uint64_t JvmBuilder::PutCompiled(size_t slot, const std::vector<uint64_t>& methods, std::string_view code) {
  const uint64_t blob = PutBlob(slot, "nmethod");
  Put(blob + kBlobCode, code);
  const int bias = version_ >= 20 ? 1 : 0;
  std::string scopes = "-";
  size_t innermost = 0;
  for (size_t index = 0; index < methods.size(); ++index) {
    PutWord(blob + kBlobMetadata + 8 * index, methods[index]);
    const size_t outer = std::exchange(innermost, scopes.size());
    for (const size_t number : {outer, index + 1, size_t{8 + 1}}) scopes += static_cast<char>(number + bias);
  }
  // From JDK 23 the notes on addresses come before the scopes.
  const uint64_t scopes_at = version_ < 23 ? kBlobScopes : kBlobPcDescs + sizes_["PcDesc"];
  Put(blob + scopes_at, scopes);
  Set(blob + kBlobPcDescs, "PcDesc::_pc_offset", kReturnOffset);
  Set(blob + kBlobPcDescs, "PcDesc::_scope_decode_offset", innermost);
  const std::map<std::string, uint64_t> header = {
      {"CodeBlob::_frame_size", kFrameBytes / 8},
      {"CodeBlob::_code_begin", blob + kBlobCode},
      {"CodeBlob::_code_offset", kBlobCode},
      {"nmethod::_method", methods.front()},
      {"nmethod::_compile_id", ++compile_id_},
      {"nmethod::_stub_offset", kBlobStubs},
      {"nmethod::_deopt_handler_offset", kBlobStubs},
      {"nmethod::_osr_entry_point", blob + kBlobCode},
      {"nmethod::_scopes_pcs_offset", kBlobPcDescs},
      {"nmethod::_metadata_offset", kBlobMetadata},
      {"CompiledMethod::_scopes_data_begin", blob + scopes_at},
      {"nmethod::_dependencies_offset", kBlobPcDescs + sizes_["PcDesc"]},
      {"nmethod::_immutable_data", blob},
      {"nmethod::_scopes_data_offset", scopes_at},
      {"nmethod::_immutable_data_size", scopes_at + scopes.size()},
      {"CodeBlob::_mutable_data", blob},
      {"CodeBlob::_relocation_size", kBlobMetadata},
      {"CodeBlob::_mutable_data_size", kBlobScopes}};
  for (const auto& [field, value] : header) Set(blob, field, value);
  return blob + kBlobCode;
}

std::vector<std::string> WalkJavaStack(Runtime& runtime, FrameCursor leaf, const std::vector<uint64_t>& stack,
                                       const Registers& registers) {
  NamingStack naming;
  naming.stack_dump = {.start = JvmBuilder::kStack, .bytes = std::as_bytes(std::span(stack))};
  naming.walked.push_back({leaf, /*interrupted=*/true, /*generated=*/true});
  while (!stack.empty() && naming.walked.size() <= stack.size()) {
    WalkedFrame& frame = naming.walked.back();
    FrameCursor caller;
    const FrameStepper::Outcome outcome =
        runtime.Step(frame, frame.interrupted ? registers : Registers(), naming.stack_dump, caller);
    if (outcome != FrameStepper::Outcome::kStepped || !caller.IsFurtherOutThan(frame.cursor)) break;
    naming.walked.push_back({caller, /*interrupted=*/false, /*generated=*/true});
  }
  runtime.Expand(naming);
  return naming.names;
}

}  // namespace ptop
