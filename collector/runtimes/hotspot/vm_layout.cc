#include "collector/runtimes/hotspot/vm_layout.h"

#include <initializer_list>
#include <string>

namespace ptop::hotspot {
namespace {

constexpr uint32_t kOldestJdk = 11, kNewestJdk = 25;
constexpr uint64_t kLargestVmObject = 1024;
constexpr uint64_t kMostCodeHeaps = 8;

// Looks names up, and remembers one that was needed but is missing.
class LayoutLookup {
 public:
  explicit LayoutLookup(const VmStructs& structs) : structs_(structs) {}

  // By the first of its names that this version knows.
  Field Optional(std::initializer_list<const char*> names) const {
    for (const char* const name : names) {
      const Field field = structs_.FieldNamed(name);
      if (field.exists() && field.offset < kLargestVmObject) return field;
    }
    return {};
  }
  Field NeededIf(bool needed, std::initializer_list<const char*> names) {
    const Field field = Optional(names);
    if (needed && !field.exists()) missing_ = *names.begin();
    return field;
  }
  Field Needed(std::initializer_list<const char*> names) { return NeededIf(true, names); }
  uint64_t Size(const char* type) {
    const uint64_t size = structs_.SizeOf(type);
    if (size == 0 || size > kLargestVmObject) missing_ = type;
    return size;
  }
  const std::string& missing() const { return missing_; }

 private:
  const VmStructs& structs_;
  std::string missing_;
};

void LookUpCode(LayoutLookup& find, VmLayout& layout) {
  layout.heap_block = {find.Size("HeapBlock"), find.Needed({"HeapBlock::Header::_used"})};
  layout.pc_desc = {find.Size("PcDesc"), find.Needed({"PcDesc::_pc_offset"}),
                    find.Needed({"PcDesc::_scope_decode_offset"}), find.Needed({"PcDesc::_flags"})};

  auto& blob = layout.blob;
  blob.name = find.Needed({"CodeBlob::_name"});
  blob.size = find.Needed({"CodeBlob::_size"});
  blob.frame_size = find.Needed({"CodeBlob::_frame_size"});
  blob.code_begin = find.Optional({"CodeBlob::_code_begin"});
  blob.code_offset = find.NeededIf(!blob.code_begin.exists(), {"CodeBlob::_code_offset"});
  blob.data_offset = find.Needed({"CodeBlob::_data_offset"});
  blob.mutable_data = find.Optional({"CodeBlob::_mutable_data"});
  blob.mutable_data_size = find.NeededIf(blob.mutable_data.exists(), {"CodeBlob::_mutable_data_size"});
  blob.relocation_size = find.NeededIf(blob.mutable_data.exists(), {"CodeBlob::_relocation_size"});

  auto& code = layout.nmethod;
  code.size = find.Size("nmethod");
  code.method = find.Needed({"nmethod::_method", "CompiledMethod::_method"});
  code.compile_id = find.Needed({"nmethod::_compile_id"});
  code.stub_offset = find.Needed({"nmethod::_stub_offset"});
  code.orig_pc_offset = find.Needed({"nmethod::_orig_pc_offset"});
  code.osr_entry_point = find.Needed({"nmethod::_osr_entry_point"});
  code.verified_entry_point = find.Optional({"nmethod::_verified_entry_point"});
  code.verified_entry_offset =
      find.NeededIf(!code.verified_entry_point.exists(), {"nmethod::_verified_entry_offset"});
  code.deopt_handler_begin = find.Optional({"CompiledMethod::_deopt_handler_begin"});
  code.deopt_handler_offset =
      find.NeededIf(!code.deopt_handler_begin.exists(), {"nmethod::_deopt_handler_offset"});
  code.deopt_mh_handler_begin = find.Optional({"CompiledMethod::_deopt_mh_handler_begin"});
  code.deopt_mh_handler_offset = find.Optional({"nmethod::_deopt_mh_handler_offset"});
  code.scopes_pcs_offset = find.Needed({"nmethod::_scopes_pcs_offset"});
  code.metadata_offset = find.NeededIf(!blob.mutable_data.exists(), {"nmethod::_metadata_offset"});
  code.immutable_data = find.Optional({"nmethod::_immutable_data"});
  const bool scopes_are_apart = code.immutable_data.exists();
  code.immutable_data_size = find.NeededIf(scopes_are_apart, {"nmethod::_immutable_data_size"});
  code.scopes_data_offset = find.NeededIf(scopes_are_apart, {"nmethod::_scopes_data_offset"});
  code.scopes_data_begin = find.NeededIf(!scopes_are_apart, {"CompiledMethod::_scopes_data_begin"});
  code.dependencies_offset = find.NeededIf(!scopes_are_apart, {"nmethod::_dependencies_offset"});
}

void LookUpMethods(LayoutLookup& find, VmLayout& layout) {
  layout.method = {find.Needed({"Method::_constMethod"})};
  layout.const_method = {find.Size("ConstMethod"),
                         find.Needed({"ConstMethod::_constants"}),
                         find.Needed({"ConstMethod::_constMethod_size"}),
                         find.Needed({"ConstMethod::_flags", "ConstMethod::_flags._flags"}),
                         find.Needed({"ConstMethod::_code_size"}),
                         find.Needed({"ConstMethod::_name_index"})};
  layout.pool = {find.Size("ConstantPool"), find.Needed({"ConstantPool::_pool_holder"}),
                 find.Needed({"ConstantPool::_length"}),
                 find.Optional({"ConstantPool::_source_file_name_index"})};
  layout.klass = {find.Needed({"Klass::_name"}), find.Needed({"InstanceKlass::_constants"}),
                  find.Optional({"InstanceKlass::_source_file_name_index"})};
  layout.symbol = {find.Needed({"Symbol::_length"}), find.Needed({"Symbol::_body", "Symbol::_body[0]"})};
}

std::vector<CodeHeap> ReadCodeHeaps(LayoutLookup& find, uint64_t list, ProcessMemory& memory) {
  const uint64_t count =
      find.Needed({"GrowableArrayBase::_len", "GenericGrowableArray::_len"}).Read(memory, list);
  const uint64_t items = find.Needed({"GrowableArray<int>::_data"}).Read(memory, list);
  const Field low = find.Needed({"VirtualSpace::_low_boundary"}),
              high = find.Needed({"VirtualSpace::_high_boundary"});
  const Field space = find.Needed({"CodeHeap::_memory"}), map = find.Needed({"CodeHeap::_segmap"});
  const Field segment_shift = find.Needed({"CodeHeap::_log2_segment_size"});
  std::vector<CodeHeap> heaps;
  for (uint64_t index = 0; index < count; ++index) {
    const uint64_t heap = memory.Get(items + index * sizeof(uint64_t)).value_or(0);
    const uint64_t start = low.Read(memory, heap + space.offset),
                   end = high.Read(memory, heap + space.offset);
    const uint64_t shift = segment_shift.Read(memory, heap);
    if (index == kMostCodeHeaps || end <= start || end > INT64_MAX || shift > 16) return {};
    heaps.push_back({{start, end - start}, low.Read(memory, heap + map.offset), static_cast<uint8_t>(shift)});
  }
  return heaps;
}

}  // namespace

StatusOr<VmLayout> VmLayout::Of(const VmStructs& structs, ProcessMemory& memory) {
  VmLayout layout;
  layout.version = static_cast<uint32_t>(structs.FieldNamed(kVersionField).Read(memory));
  constexpr std::string_view kRemedy = "for names, have it write a perf map";
  if (layout.version < kOldestJdk || layout.version > kNewestJdk) {
    return Failure("it runs JDK {}, and ptop knows {} to {}; {}", layout.version, kOldestJdk, kNewestJdk,
                   kRemedy);
  }
  LayoutLookup find(structs);
  LookUpCode(find, layout);
  LookUpMethods(find, layout);
  layout.heaps = ReadCodeHeaps(find, structs.FieldNamed("CodeCache::_heaps").Read(memory), memory);
  layout.call_stub_return = structs.FieldNamed(kCallStubReturnField).Read(memory);
  if (!find.missing().empty() || layout.heaps.empty()) {
    return Failure("this build of JDK {} does not describe its {}; {}", layout.version,
                   find.missing().empty() ? "code cache" : find.missing(), kRemedy);
  }
  return layout;
}

}  // namespace ptop::hotspot
