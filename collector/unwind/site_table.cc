#include "collector/unwind/site_table.h"

#include <utility>

namespace ptop {

SiteTable::Slot& SiteTable::Place(const Slot& slot) {
  size_t place = view().HomeOf(slot.position);
  while (slots_[place].position != kVacant) place = (place + 1) & (slots_.size() - 1);
  return slots_[place] = slot;
}

const Site& SiteTable::Insert(uint64_t position, const Site& site) {
  if (++size_ * 2 > slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, LargeVector<Slot>(slots_.size() * 2))) {
      if (slot.position != kVacant) Place(slot);
    }
  }
  size_ -= position == kVacant;  // That one is never found, and its slot stays free.
  return Place({position, site}).site;
}

}  // namespace ptop
