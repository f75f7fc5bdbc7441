#pragma once

#include "ui/view/screen.h"
#include "ui/view/view_model.h"

namespace ptop {

// Opens a page with the stacks of those who ended the waits of a row in the model's table.
void OpenWakers(ViewModel& model, Navigator& navigator, const Row& row);

}  // namespace ptop
