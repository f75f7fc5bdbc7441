#include "ui/draw/short_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <vector>

#include "ui/draw/line.h"

namespace ptop {
namespace {

constexpr int kMostTemplateLevels = 3;
constexpr int kShortestClass = 6;

bool IsWordByte(char byte) { return absl::ascii_isalnum(byte) || byte == '_' || (byte & 0x80) != 0; }

// The length of what starts at `at` and only looks like brackets, as in `operator<<` and `->`.
size_t FalseBrackets(std::string_view name, size_t at) {
  const std::string_view rest = name.substr(at);
  if (rest.starts_with("->")) return 2;
  if (!name.substr(0, at).ends_with("operator")) return 0;
  if (rest.starts_with("()")) return 2;
  return std::min(rest.find_first_not_of("<=>"), rest.size());
}

// Empties the brackets that lie inside `levels` others of their kind. Rust's `<T as Trait>` follows no name,
// and is kept, since it names the type.
std::string Collapse(std::string_view name, char open, char close, int levels) {
  std::string text;
  std::vector<bool> counted;
  int depth = 0;
  for (size_t at = 0; at < name.size();) {
    const size_t plain = FalseBrackets(name, at);
    if (plain == 0 && name[at] == close && !counted.empty()) {
      if (counted.back() && --depth == levels && name[at - 1] != open) text += "…";
      counted.pop_back();
    }
    if (depth <= levels) text += name.substr(at, std::max<size_t>(plain, 1));
    if (plain == 0 && name[at] == open) {
      counted.push_back(at > 0 && (name[at - 1] != ' ' || depth > 0 || name[0] != '<'));
      depth += counted.back() ? 1 : 0;
    }
    at += std::max<size_t>(plain, 1);
  }
  return text;
}

// `a::b::C` becomes `C` inside any brackets.
std::string WithoutInnerScopes(std::string_view name) {
  std::string text;
  int depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (const size_t plain = FalseBrackets(name, at)) {
      text += name.substr(at, plain);
      at += plain - 1;
    } else if (depth > 0 && name.substr(at).starts_with("::") && IsWordByte(text.back())) {
      while (IsWordByte(text.back())) text.pop_back();
      ++at;
    } else {
      if (name[at] == '<' || name[at] == '(') ++depth;
      if ((name[at] == '>' || name[at] == ')') && depth > 0) --depth;
      text += name[at];
    }
  }
  return text;
}

// Where each `::` outside all brackets is.
std::vector<size_t> OuterScopes(std::string_view name) {
  std::vector<size_t> scopes;
  int depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (const size_t plain = FalseBrackets(name, at)) {
      at += plain - 1;
    } else if (std::string_view("<({").find(name[at]) != std::string_view::npos) {
      ++depth;
    } else if (std::string_view(">)}").find(name[at]) != std::string_view::npos) {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && name.substr(at).starts_with("::")) {
      scopes.push_back(at++);
    }
  }
  return scopes;
}

// Drops as few leading scopes as make it fit, and never the last `kept`.
std::string WithoutOuterScopes(const std::string& name, int cells, size_t kept) {
  const std::vector<size_t> scopes = OuterScopes(name);
  if (scopes.size() <= kept || TextWidth(name) <= cells) return name;
  size_t cut = scopes.size() - kept - 1;
  while (cut > 0 && TextWidth(std::string_view(name).substr(scopes[cut - 1])) < cells) --cut;
  return "…" + name.substr(scopes[cut]);
}

// The start of the class's name says more than nothing, above all beside `operator*`.
std::string WithShortClass(const std::string& name, int cells) {
  const std::vector<size_t> scopes = OuterScopes(name);
  if (scopes.empty()) return name;
  const std::string_view member = std::string_view(name).substr(scopes.back());
  const int room = cells - TextWidth(member);
  if (room < kShortestClass) return name;
  const size_t start = scopes.size() > 1 ? scopes[scopes.size() - 2] + 2 : 0;
  return Line(name.substr(start, scopes.back() - start)).Clip(room).Add(member).Text();
}

}  // namespace

std::string ShortName(std::string_view name, int cells) {
  std::string text(name);
  const auto fits = [&] { return TextWidth(text) <= cells; };
  if (fits()) return text;
  // Nameless functions of one module differ only in their addresses.
  if (const size_t address = text.rfind("+0x"); address != std::string::npos && cells > 1) {
    const Line tail(text.substr(address + 1));
    if (tail.width() < cells)
      return Line(text.substr(0, address + 1)).Clip(cells - tail.width()).Add(tail).Text();
    return Line("…" + text.substr(text.size() - (cells - 1))).Clip(cells).Text();
  }
  text = absl::StrReplaceAll(text, {{"(anonymous namespace)", "{anon}"},
                                    {"std::__cxx11::", "std::"},
                                    {"std::__1::", "std::"},
                                    {"[abi:cxx11]", ""}});
  if (!fits()) text = WithoutInnerScopes(text);
  for (int levels = kMostTemplateLevels; levels >= 0 && !fits(); --levels) {
    text = Collapse(text, '<', '>', levels);
  }
  text = WithoutOuterScopes(text, cells, 1);
  if (!fits()) text = WithShortClass(text, cells);
  // Parameters are there only to tell overloads apart, so they outlast the class.
  text = WithoutOuterScopes(text, cells, 0);
  if (!fits() && text.starts_with("…::")) text.erase(0, std::string_view("…::").size());
  return Line(text).Clip(cells).Text();
}

}  // namespace ptop
