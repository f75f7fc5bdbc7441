#pragma once

#include <cstdint>
#include <initializer_list>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <utility>
#include <vector>

namespace ptop {

// A pprof profile as another tool writes one. Ids count from one, in the order of adding.
class ForeignPprof {
 public:
  using ValueType = std::pair<std::string, std::string>;

  explicit ForeignPprof(const std::vector<ValueType>& types, const ValueType& period_type = {},
                        uint64_t period = 0) {
    String("");
    for (const auto& [type, unit] : types) Add(1, {{1, String(type)}, {2, String(unit)}});
    Add(11, {{1, String(period_type.first)}, {2, String(period_type.second)}});
    protozero::pbf_writer(bytes_).add_uint64(12, period);
  }

  uint64_t Mapping(const std::string& path, const std::string& build_id = "", uint64_t start = 0,
                   uint64_t limit = 0) {
    Add(3, {{1, ++mappings_}, {2, start}, {3, limit}, {5, String(path)}, {6, String(build_id)}});
    return mappings_;
  }
  uint64_t Address(uint64_t mapping, uint64_t address) {
    Add(4, {{1, ++locations_}, {2, mapping}, {3, address}});
    return locations_;
  }
  uint64_t Named(const std::string& function, uint64_t mapping = 0) {
    Add(5, {{1, ++locations_}, {2, String(function)}});
    std::string location = Message({{1, locations_}, {2, mapping}});
    protozero::pbf_writer(location).add_bytes(4, Message({{1, locations_}}));
    protozero::pbf_writer(bytes_).add_bytes(4, location);
    return locations_;
  }
  // Leaf first.
  void Sample(const std::vector<uint64_t>& locations, const std::vector<int64_t>& values) {
    std::string sample;
    protozero::pbf_writer(sample).add_packed_uint64(1, locations.begin(), locations.end());
    protozero::pbf_writer(sample).add_packed_int64(2, values.begin(), values.end());
    protozero::pbf_writer(bytes_).add_bytes(2, sample);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  using Numbers = std::initializer_list<std::pair<uint32_t, uint64_t>>;

  static std::string Message(Numbers numbers) {
    std::string message;
    for (const auto& [field, value] : numbers) protozero::pbf_writer(message).add_uint64(field, value);
    return message;
  }
  void Add(uint32_t field, Numbers numbers) {
    protozero::pbf_writer(bytes_).add_bytes(field, Message(numbers));
  }
  uint64_t String(const std::string& text) {
    protozero::pbf_writer(bytes_).add_bytes(6, text);
    return strings_++;
  }

  std::string bytes_;
  uint64_t strings_ = 0, mappings_ = 0, locations_ = 0;
};

}  // namespace ptop
