#pragma once

#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// Keys that change what is asked of the store.

// Which samples count, on every screen: the event, the window, pause, the baseline.
Bindings SampleKeys(ViewModel& model);
// What makes a row of the list, and which rows it has.
Bindings RowKeys(ViewModel& model, Navigator& navigator);

// Undoes the filter, or else the last zoom. False if there is neither.
bool UndoNarrowing(ViewModel& model);

}  // namespace ptop
