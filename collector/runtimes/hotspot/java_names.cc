#include "collector/runtimes/hotspot/java_names.h"

#include <algorithm>

namespace ptop::hotspot {
namespace {

std::string_view WithoutLastDigits(std::string_view text) {
  return text.substr(0, text.find_last_not_of("0123456789") + 1);
}

std::string StableClassName(std::string_view name) {
  // A hidden class ends in its address.
  name = name.substr(0, std::min(name.rfind("+0x"), name.rfind("/0x")));
  const std::string_view stem = WithoutLastDigits(name);
  if (stem.ends_with("$$Lambda$")) return std::string(stem.substr(0, stem.size() - 1));
  if (stem.starts_with("jdk/proxy") && stem.ends_with("/$Proxy")) return "jdk/proxy/$Proxy";
  const bool is_numbered = stem.ends_with("/$Proxy") || stem.starts_with("jdk/internal/reflect/Generated");
  return std::string(is_numbered ? stem : name);
}

}  // namespace

std::string QualifiedName(std::string_view class_name, std::string_view method_name) {
  std::string name = StableClassName(class_name);
  std::replace(name.begin(), name.end(), '/', '.');
  return name.append(".").append(method_name);
}

std::string SourcePathOf(std::string_view class_name, std::string_view file_name) {
  if (file_name.empty()) return "";
  const std::string name = StableClassName(class_name);
  // Some generators give the class's own name, with its number, for the file's.
  if (name != class_name && file_name.find('.') == file_name.npos) return "";
  return name.substr(0, name.rfind('/') + 1).append(file_name);
}

}  // namespace ptop::hotspot
