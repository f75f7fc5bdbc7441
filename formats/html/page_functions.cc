#include "formats/html/page_functions.h"

#include <nlohmann/json.hpp>

#include "base/safe_text.h"
#include "hists/query/sort_keys.h"

namespace ptop {
namespace {

PageKind PageKindOf(const Function& function, const Module& module) {
  if (function.inlined) return PageKind::kInlined;
  if (function.level == Level::kKernel || function.level == Level::kGuestKernel) return PageKind::kKernel;
  return module.kind == Module::Kind::kGenerated || module.kind == Module::Kind::kSource ? PageKind::kJit
                                                                                         : PageKind::kUser;
}

}  // namespace

uint32_t PageFunctions::Add(std::string name, const std::string& module, PageKind kind) {
  const auto [place, is_new_module] = module_numbers_.try_emplace(module, modules_.size());
  if (is_new_module) modules_.push_back(SafeText(module));
  const auto key = by_name_alone_ ? std::tuple(name, 0U, kind == PageKind::kInlined ? PageKind::kUser : kind)
                                  : std::tuple(name, place->second, kind);
  const auto [found, is_new] = numbers_.try_emplace(key, names_.size());
  if (is_new) {
    names_.push_back(std::move(name));
    module_of_.push_back(place->second);
    kinds_.push_back(static_cast<int>(kind));
  }
  return found->second;
}

uint32_t PageFunctions::Add(const Names& names, FrameId frame) {
  const FunctionId id = names[frame].function;
  const Function& function = names[id];
  const bool is_marker = frame <= kPrunedFrame;
  const std::string module = is_marker ? "" : names[function.module].name;
  return Add(FunctionName(names, id, style_), module,
             is_marker ? PageKind::kMarker : PageKindOf(function, names[function.module]));
}

nlohmann::json PageFunctions::Json() const {
  return {{"names", names_}, {"modules", modules_}, {"module", module_of_}, {"kind", kinds_}};
}

}  // namespace ptop
