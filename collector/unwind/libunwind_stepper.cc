#include "collector/unwind/libunwind_stepper.h"

#include <dwarf.h>
#include <libunwind.h>

#include <algorithm>
#include <cstring>

// libunwind exports its table search, but declares it only in headers that it does not install.
#if defined(__arm__)
#define PTOP_SEARCH_UNWIND_TABLE UNW_OBJ(search_unwind_table)
#else
#define PTOP_SEARCH_UNWIND_TABLE UNW_OBJ(dwarf_search_unwind_table)
#endif
extern "C" int PTOP_SEARCH_UNWIND_TABLE(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int,
                                        void*);

namespace ptop {
namespace {

struct LibunwindCall {
  const UnwindSections& sections;
  const StackDump& dump;
  const Registers& registers;
  ElfAddress address;
  bool found_rule = false;
};

LibunwindCall& CallOf(void* argument) { return *static_cast<LibunwindCall*>(argument); }

std::optional<unw_dyn_info_t> UnwindIndex(const UnwindSections& sections) {
  unw_dyn_info_t index{};
  index.end_ip = ~unw_word_t{0};
  if (HostArch() == Arch::kArm) {
    if (sections.arm_exidx.bytes.empty()) return std::nullopt;
    index.format = UNW_INFO_FORMAT_ARM_EXIDX;
    index.u.rti.table_data = sections.arm_exidx.address.value;
    index.u.rti.table_len = sections.arm_exidx.bytes.size();
    return index;
  }
  // libunwind searches only the one layout that linkers write.
  ByteReader header(sections.eh_frame_hdr.bytes);
  if (header.U8() != 1 || (header.U8() & 0xf) != DW_EH_PE_sdata4 || header.U8() != DW_EH_PE_udata4 ||
      header.U8() != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
    return std::nullopt;
  }
  header.U32();
  const Bytes table = header.Take(header.U32(), 8);
  if (table.empty()) return std::nullopt;
  index.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  index.u.rti.segbase = sections.eh_frame_hdr.address.value;
  index.u.rti.table_data = index.u.rti.segbase + (table.data() - sections.eh_frame_hdr.bytes.data());
  index.u.rti.table_len = table.size() / sizeof(unw_word_t);
  return index;
}

int FindProcedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t* procedure, int need_rules,
                  void* argument) {
  std::optional<unw_dyn_info_t> index = UnwindIndex(CallOf(argument).sections);
  const int result = PTOP_SEARCH_UNWIND_TABLE(space, address, &*index, procedure, need_rules, argument);
  CallOf(argument).found_rule = result >= 0;
  return result;
}

int ReadTargetWord(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int writes,
                   void* argument) {
  const LibunwindCall& call = CallOf(argument);
  if (writes != 0) return -UNW_EINVAL;
  if (const std::optional<uint64_t> word = call.dump.Word(address)) {
    *value = *word;
    return 0;
  }
  // libunwind reads whole aligned words, which may straddle the edges of sections.
  bool found = false;
  *value = 0;
  const UnwindSections& sections = call.sections;
  for (const auto* section :
       {&sections.eh_frame_hdr, &sections.eh_frame, &sections.arm_exidx, &sections.arm_extab}) {
    const uint64_t first = std::max<uint64_t>(address, section->address.value);
    const uint64_t end =
        std::min<uint64_t>(address + sizeof *value, section->address.value + section->bytes.size());
    if (first >= end) continue;
    std::memcpy(reinterpret_cast<char*>(value) + (first - address),
                &section->bytes[first - section->address.value], end - first);
    found = true;
  }
  // It also peeks at code and follows pointers to personality routines. Neither matters to a step.
  const bool on_stack = address - (call.dump.start - 4096) < (uint64_t{1} << 24);
  return found || !on_stack ? 0 : -UNW_EINVAL;
}

// libunwind numbers the general registers as DWARF does.
int ReadTargetRegister(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value, int writes,
                       void* argument) {
  const LibunwindCall& call = CallOf(argument);
  if (writes != 0) return -UNW_EREADONLYREG;
  const bool is_pc = number == ArchitectureOf(HostArch()).program_counter;
  *value = is_pc ? call.address.value : call.registers.Get(number).value_or(0);
  return 0;
}

}  // namespace

LibunwindStepper::LibunwindStepper(Arch arch, const UnwindSections& sections) : sections_(sections) {
  if (arch != HostArch() || !UnwindIndex(sections)) return;
  unw_accessors_t accessors{};
  accessors.find_proc_info = FindProcedure;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) { return -int{UNW_ENOINFO}; };
  accessors.access_mem = ReadTargetWord;
  accessors.access_reg = ReadTargetRegister;
  accessors.access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) {
    return -int{UNW_EBADREG};
  };
  space_ = unw_create_addr_space(&accessors, 0);
  if (space_ != nullptr) unw_set_caching_policy(space_, UNW_CACHE_GLOBAL);
}

LibunwindStepper::~LibunwindStepper() {
  if (space_ != nullptr) unw_destroy_addr_space(space_);
}

bool LibunwindStepper::Step(ElfAddress address, const StackDump& dump, Registers& registers) {
  const Architecture& architecture = ArchitectureOf(HostArch());
  LibunwindCall call{.sections = sections_, .dump = dump, .registers = registers, .address = address};
  // A cached rule is not looked up, so only a failed look-up clears this. Without a rule libunwind guesses.
  call.found_rule = true;
  unw_cursor_t cursor;
  if (unw_init_remote(&cursor, space_, &call) != 0 || unw_step(&cursor) <= 0 || !call.found_rule)
    return false;

  const auto read = [&cursor](int number) -> std::optional<uint64_t> {
    unw_word_t value = 0;
    return unw_get_reg(&cursor, number, &value) == 0 ? std::optional<uint64_t>(value) : std::nullopt;
  };
  Registers caller = registers;
  for (size_t number = 0; number < architecture.program_counter; ++number) {
    // A slot that cannot be read has just been popped, so the register has its value.
    if (const std::optional<uint64_t> value = read(static_cast<int>(number))) caller.Set(number, value);
  }
  const std::optional<uint64_t> pc = read(UNW_REG_IP);
  const std::optional<uint64_t> sp = read(UNW_REG_SP);
  if (!pc || !sp) return false;
  caller.Set(architecture.program_counter, pc);
  caller.Set(architecture.stack_pointer, sp);
  registers = caller;
  return true;
}

}  // namespace ptop
