#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "collector/runtimes/hotspot/vm_structs.h"
#include "collector/runtimes/runtime.h"

namespace ptop {

// The memory of a small made-up HotSpot JVM. Its tables describe a layout of its own, with the fields that
// the given version has.
class JvmBuilder : public ProcessMemory {
 public:
  static constexpr uint64_t kStack = 0x7000'0000;
  static constexpr ProcessRange kLibjvm = {0x5000'0000, 0x1000};
  // Every compiled method has a frame of this size, and one call, which returns to this offset.
  static constexpr uint64_t kFrameBytes = 32, kReturnOffset = 0x60;

  explicit JvmBuilder(uint32_t version, std::string_view missing_field = "");

  bool Read(uint64_t address, std::span<std::byte> bytes) override;
  std::string& image() { return image_; }
  const hotspot::TableSymbols& symbols() const { return symbols_; }
  uint64_t interpreter() const { return interpreter_; }
  uint64_t call_stub_return() const { return call_stub_return_; }

  // Its bytecode is on `line` up to index 8, and on the next from there. It may take another's place.
  uint64_t AddMethod(std::string_view class_name, std::string_view name, uint16_t line,
                     uint64_t replaced = 0);
  uint64_t BytecodeOf(uint64_t method);
  // Gives the code's address. At its call, each method is at index 8, and inlined into the one before.
  uint64_t PutCompiled(size_t slot, const std::vector<uint64_t>& methods, std::string_view code = "");
  void Set(uint64_t object, const std::string& field, uint64_t value);

 private:
  uint64_t Allocate(size_t size);
  void Put(uint64_t address, std::string_view bytes);
  void PutWord(uint64_t address, uint64_t value);
  uint64_t AddText(std::string_view text);
  uint64_t AddSymbol(std::string_view text);
  uint64_t PutBlob(size_t slot, std::string_view name);
  void WriteTables(std::string_view missing_field);

  uint32_t version_;
  std::string image_;
  size_t used_ = 0;
  std::map<std::string, uint64_t> offsets_, sizes_;
  hotspot::TableSymbols symbols_;
  uint64_t heap_ = 0, interpreter_ = 0, call_stub_return_ = 0, compile_id_ = 0;
};

// Walks a stack that starts at JvmBuilder::kStack for as long as the runtime can. Gives each function that it
// placed as "NAME:LINE", leaf first, and then "[root]" if it got to libjvm. An empty stack means no -g.
std::vector<std::string> WalkJavaStack(Runtime& runtime, FrameCursor leaf, const std::vector<uint64_t>& stack,
                                       const Registers& registers = {});

}  // namespace ptop
