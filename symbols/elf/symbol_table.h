#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/elf/elf_file.h"
#include "symbols/elf/nested_ranges.h"
#include "symbols/elf/section_image.h"

namespace ptop {

// What the bytes at an address are, on ARM.
enum class CodeKind : uint8_t { kUnknown, kWide, kThumb, kData };

// The functions, or the variables, of some ELF symbol tables. It holds 24 bytes for each, and the names
// that were asked for. One thread at a time.
class SymbolTable {
 public:
  enum class Content { kCode, kData };
  struct Origin {
    std::shared_ptr<const ElfFile> elf;
    uint32_t section_type = 0;
  };
  struct Symbol {
    std::string_view name;  // Without a version. It lives as long as the table.
    AddressRange range;
  };

  SymbolTable(const std::vector<Origin>& sources, Content content);

  // The innermost symbol whose size covers the address. Where a linker has folded several functions into
  // one, the name is theirs together.
  std::optional<Symbol> Covering(ElfAddress address);
  // The name of the function that starts there, or empty. An IFUNC wins over its resolver.
  std::string_view NameStartingAt(ElfAddress address);
  // Narrows `range` to the stretch between the symbols around an address that none covers.
  AddressRange GapAround(ElfAddress address, AddressRange range) const;
  struct Label {
    std::string_view name;
    ElfAddress start;
  };
  // The symbols without a size around an address that none covers, in order: from the nearest one before it
  // that is surely a function, through the local ones that follow.
  std::vector<Label> LabelsAround(ElfAddress address);
  // From mapping symbols, or else from the Thumb bit of the function there.
  CodeKind KindAt(ElfAddress address) const;
  size_t memory_bytes() const;

 private:
  struct Entry {
    uint64_t start;
    uint32_t size;
    uint32_t name;
    uint32_t enclosing;
    uint8_t source;
    uint8_t binding;
    bool thumb : 1;
    bool indirect : 1;
    bool untyped : 1;
    bool obsolete : 1;  // Kept for programs that were linked against an old version of the library.
  };
  struct Mapping {
    uint64_t start;
    CodeKind kind;
  };

  void Read(const Origin& source, Content content);
  void Add(const ElfFile& elf, const GElf_Sym& symbol, Content content, bool obsolete);
  bool AddMapping(std::string_view name, uint64_t start);
  std::string_view NameOf(const Entry& entry);
  bool IsObsolete(const Entry& entry);
  bool IsLocalLabel(uint32_t index) const;
  std::string_view FoldedName(uint32_t last, std::string_view best);
  bool IsBetterAlias(const Entry& entry, const Entry& other);
  std::optional<Symbol> BestAlias(uint32_t last, ElfAddress address, bool prefer_indirect = false);

  std::vector<std::unique_ptr<SectionImage>> names_;  // By source.
  NestedRanges<Entry> entries_;
  std::vector<Mapping> mappings_;
  Content content_;
  std::map<uint32_t, std::string> folded_names_;  // By last entry; empty where all are aliases.
};

// Those of any type that it defines, and whose names start so.
using SymbolVisitor = std::function<void(std::string_view name, AddressRange range)>;
void VisitSymbolsOf(const SymbolTable::Origin& source, std::string_view prefix, const SymbolVisitor& visit);

}  // namespace ptop
