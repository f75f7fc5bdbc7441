# A script: writes the bytes of INPUT as the function NAME in the C++ source OUTPUT.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
file(WRITE ${OUTPUT} "#include <string_view>
namespace ptop {
std::string_view ${NAME}() {
  alignas(8) static constexpr char kBytes[] = \"${escaped}\";
  return {kBytes, sizeof kBytes - 1};
}
}  // namespace ptop
")
