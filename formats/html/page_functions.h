#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "base/demangle.h"
#include "hists/names/names.h"

namespace ptop {

// As in functions.js.
enum class PageKind : uint8_t { kUser, kKernel, kInlined, kJit, kMarker, kProcess, kWait };

// Numbers the names that the page shows. Across two profiles the module is no part of a name, as a rebuilt
// program may have another file name.
class PageFunctions {
 public:
  PageFunctions(bool by_name_alone, NameStyle style) : by_name_alone_(by_name_alone), style_(style) {}

  uint32_t Add(std::string name, const std::string& module, PageKind kind);
  uint32_t Add(const Names& names, FrameId frame);
  nlohmann::json Json() const;

 private:
  bool by_name_alone_;
  NameStyle style_;
  absl::flat_hash_map<std::tuple<std::string, uint32_t, PageKind>, uint32_t> numbers_;
  absl::flat_hash_map<std::string, uint32_t> module_numbers_;
  std::vector<std::string> names_, modules_;
  std::vector<uint32_t> module_of_;
  std::vector<int> kinds_;
};

}  // namespace ptop
