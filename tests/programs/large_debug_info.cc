// Build: compile once with -DUNIT and once without, and link many copies of the first with the second.
// Run: SECONDS BUSY_UNITS. Each copy brings the debug info of a real C++ file, and a function with inlined
// calls.
#include <chrono>
#include <cstdlib>
#include <vector>

using Work = unsigned (*)(unsigned);
std::vector<Work>& AllWork();

#ifdef UNIT
#include <algorithm>
#include <future>
#include <map>
#include <regex>

namespace {

__attribute__((used)) bool Ballast(const std::string& text) {
  std::map<std::string, std::future<int>> futures;
  return std::regex_match(text, std::regex(text)) && futures[text].get();
}

unsigned Shuffle(unsigned seed) {
  unsigned values[256];
  std::generate(std::begin(values), std::end(values), [&] { return seed = seed * 1664525 + 1013904223; });
  std::make_heap(std::begin(values), std::end(values),
                 [](unsigned a, unsigned b) { return a % 251 < b % 251; });
  return *std::min_element(std::begin(values), std::end(values));
}

__attribute__((constructor)) void Register() { AllWork().push_back(Shuffle); }

}  // namespace
#else
std::vector<Work>& AllWork() {
  static std::vector<Work> all;
  return all;
}

int main(int, char** argv) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(std::atoi(argv[1]));
  const size_t busy = std::atoi(argv[2]);
  volatile unsigned seed = 1;
  while (std::chrono::steady_clock::now() < end) {
    for (size_t unit = 0; unit < busy; ++unit) seed = AllWork()[unit * AllWork().size() / busy](seed);
  }
}
#endif
