#pragma once

#include <vector>

#include "base/note.h"
#include "hists/tables/table.h"

namespace ptop {

// A source's notes, and one for each filter that names what the table's profile does not have. Those that
// concern most of the profile come first.
std::vector<Note> RankedNotes(std::vector<Note> notes, const Table& table);

}  // namespace ptop
