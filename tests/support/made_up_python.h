#pragma once

#include <array>

#include "collector/runtimes/cpython/layouts.h"
#include "tests/support/made_up_process.h"

namespace ptop {

extern const RuntimeKind kCPython;

// A CPython whose one thread is in `work`, at its first instruction, on line 7 of a.py.
struct MadeUpPython {
  enum Address : uint64_t {
    kVersion = MadeUpProcess::kStart,
    kStrType = kVersion + 0x40,
    kCodeType = kStrType + 0x40,
    kBytesType = kCodeType + 0x40,
    kName = kBytesType + 0x40,
    kFile = kName + 0x80,
    kLines = kFile + 0x80,
    kCode = kLines + 0x80,
    kFrame = kCode + 0x100,
    kCFrame = kFrame + 0x80,
    kThread = kCFrame + 0x40,
    kInterpreter = kThread + 0x100,
    kRuntime = kInterpreter + 0x80,
    kPthread = kRuntime + 0x100
  };

  explicit MadeUpPython(int minor, bool free_threaded = false) {
    process.bytes.resize(0x1000);
    process.symbols = {{"_PyRuntime", {kRuntime, 8}},
                       {"_PyEval_EvalFrameDefault", {0x1000, 0x100}},
                       {"Py_Version", {kVersion, 8}}};
    if (free_threaded) process.symbols["_Py_DecRefShared"] = {};
    process.Put(kVersion, 3 << 24 | minor << 16);
    process.walked = {{{.pc = 0x1010}, true}};
    if (const cpython::Layout* const known = cpython::LayoutOf(minor, free_threaded)) Fill(*known);
  }

  // The functions of one sample, or why there are none.
  std::vector<std::string> Sample() {
    StatusOr<std::unique_ptr<Runtime>> runtime = kCPython.make(process, process);
    if (!runtime.ok()) return {MessageOf(runtime.status())};
    if (!(*runtime)->Start().value()) return {};
    process.Copy(kPthread);
    if (after_copy) after_copy();
    (*runtime)->Expand(process);
    return std::exchange(process.placed, {});
  }

  MadeUpProcess process;
  std::function<void()> after_copy;

 private:
  void Fill(cpython::Layout layout) {
    uint64_t moved = 0;
    for (int* const offset : {&layout.first_interpreter, &layout.next_interpreter, &layout.first_thread,
                              &layout.next_thread, &layout.thread_id, &layout.thread_frame}) {
      if (*offset >= 0) continue;
      process.Put(kRuntime - *offset, moved += 8);
      *offset = static_cast<int>(moved);
    }
    process.Put<uint64_t>(kRuntime + layout.first_interpreter, kInterpreter);
    process.Put<uint64_t>(kInterpreter + layout.first_thread, kThread);
    process.Put<uint64_t>(kThread + layout.thread_id, kPthread);
    process.Put<uint64_t>(kPthread + 792, kThread);
    if (layout.thread_cframe != 0) process.Put<uint64_t>(kThread + layout.thread_cframe, kCFrame);
    process.Put<uint64_t>(
        layout.thread_frame != 0 ? kThread + layout.thread_frame : kCFrame + layout.cframe_frame, kFrame);
    process.Put<uint64_t>(kFrame + layout.frame_code, kCode);
    if (layout.minor >= 11)
      process.Put<uint64_t>(kFrame + layout.frame_instruction, kCode + layout.code_instructions);

    const auto object = [&](Address address, Address type, const std::array<char, 6>& type_name,
                            uint64_t size) {
      process.Put(type, type_name);
      process.Put<uint64_t>(type + layout.type_name, type);
      process.Put<uint64_t>(address + layout.object_type, type);
      process.Put(address + layout.object_size, size);
    };
    for (const auto& [address, text] :
         {std::pair(kName, std::to_array("work")), {kFile, std::to_array("a.py")}}) {
      object(address, kStrType, {"str"}, 4);
      process.Put(address + layout.string_state, 1 << layout.string_width_bit |
                                                     1 << layout.string_compact_bit |
                                                     1 << layout.string_ascii_bit);
      process.Put(address + layout.ascii_data, text);
    }
    // Two lines on from the first, in each version's encoding.
    object(kLines, kBytesType, {"bytes"}, 3);
    process.Put(kLines + layout.bytes_data, layout.minor == 9    ? 0x0200
                                            : layout.minor == 10 ? 0x0202
                                                                 : 0x80 | 12 << 3);
    object(kCode, kCodeType, {"code"}, 1);
    process.Put(kCode + layout.code_first_line, 5);
    process.Put<uint64_t>(kCode + layout.code_name, kName);
    process.Put<uint64_t>(kCode + layout.code_file, kFile);
    process.Put<uint64_t>(kCode + layout.code_lines, kLines);
  }
};

}  // namespace ptop
