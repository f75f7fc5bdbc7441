#pragma once

#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// A row of the model's table, split by more keys.
Table PartsOfRow(ViewModel& model, const Row& row, const std::vector<SortKey>& keys);

// Zooms into the row's module, process, thread or cgroup, or out again if already there. Where the row has
// samples of several, the user chooses. `row` may be null.
void ToggleZoom(ViewModel& model, Navigator& navigator, const Row* row, SortKey::Kind kind);
void ToggleKernelZoom(ViewModel& model);

}  // namespace ptop
