#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "collector/runtimes/hotspot/vm_structs.h"
#include "collector/runtimes/runtime.h"

namespace ptop::hotspot {

// One part of the code cache. It is cut into segments, and a map with a byte for each leads to a blob's
// first.
struct CodeHeap {
  ProcessRange range;
  uint64_t segment_map = 0;
  uint8_t segment_shift = 0;
};

// What ptop needs to know about one running JVM. Fields are named as in HotSpot, and sizes are bounded.
struct VmLayout {
  // Fails for a version that is unknown, or that lacks something.
  static StatusOr<VmLayout> Of(const VmStructs& structs, ProcessMemory& memory);

  uint32_t version = 0;
  std::vector<CodeHeap> heaps;
  uint64_t call_stub_return = 0;  // Where Java code returns to the JVM's C++.

  struct {
    uint64_t size;
    Field used;
  } heap_block{};
  // Of each pair, a version has one: an address, or an offset from the blob.
  struct {
    Field name, size, frame_size;
    Field code_begin, code_offset;
    Field data_offset, mutable_data, mutable_data_size, relocation_size;
  } blob{};
  struct {
    uint64_t size;
    Field method, compile_id, stub_offset, orig_pc_offset, osr_entry_point;
    Field verified_entry_point, verified_entry_offset;
    Field deopt_handler_begin, deopt_handler_offset;
    Field deopt_mh_handler_begin, deopt_mh_handler_offset;
    Field scopes_pcs_offset, metadata_offset;
    Field scopes_data_begin, dependencies_offset;                   // Up to JDK 22.
    Field immutable_data, immutable_data_size, scopes_data_offset;  // From JDK 23.
  } nmethod{};
  struct {
    uint64_t size;
    Field pc_offset, scope_decode_offset, flags;
  } pc_desc{};
  struct {
    Field const_method;
  } method{};
  struct {
    uint64_t size;
    Field constants, words, flags, code_size, name_index;
  } const_method{};
  struct {
    uint64_t size;
    Field holder, length, source_file_name_index;
  } pool{};
  struct {
    Field name, constants, source_file_name_index;  // The last moved to the pool in JDK 15.
  } klass{};
  struct {
    Field length, body;
  } symbol{};
};

// These are in every version, and are enough to tell whether to wait, to go on or to give up.
inline constexpr char kVersionField[] = "Abstract_VM_Version::_vm_major_version";
inline constexpr char kCallStubReturnField[] = "StubRoutines::_call_stub_return_address";

}  // namespace ptop::hotspot
