#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbols/elf/plt_shapes.h"
#include "symbols/elf/relocations.h"
#include "symbols/elf/section_image.h"

namespace ptop {

// The stubs through which a binary calls its libraries and its IFUNCs. It reads nothing until an address in
// one is asked about, and then holds an entry for each. One thread at a time.
class PltStubs {
 public:
  // Gives the function at an address, which for an IFUNC's resolver is the IFUNC.
  using Namer = std::function<std::string_view(ElfAddress)>;

  explicit PltStubs(std::shared_ptr<const ElfFile> elf);

  const PltShape* StubAt(ElfAddress address);
  // `name@plt`, or empty. It lives as long as this.
  std::string_view NameOf(const PltShape& stub, const Namer& namer);
  // The function whose address the loader puts in a GOT entry, or empty.
  std::string ImportAt(ElfAddress slot, const Namer& namer);
  size_t memory_bytes() const;

 private:
  struct Table {
    const ElfSection* section = nullptr;
    std::optional<std::vector<PltShape>> stubs;
  };

  bool ReadMoreRelocations();
  std::string DynamicSymbolName(uint32_t index);

  std::shared_ptr<const ElfFile> elf_;
  std::vector<Table> tables_;
  size_t relocation_sections_read_ = 0;
  std::map<ElfAddress, Relocation> by_slot_;  // Only those in the GOT.
  std::vector<ElfAddress> lazy_slots_;        // By relocation number.
  std::unique_ptr<SectionImage> dynamic_symbols_;
  std::map<ElfAddress, std::string> names_;
};

}  // namespace ptop
