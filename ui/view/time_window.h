#pragma once

#include <cstdint>

#include "ui/view/view_model.h"

namespace ptop {

// The range of that beginning and length, moved and cut to lie within the extent.
TimeRange FitInto(TimeRange extent, int64_t begin, int64_t length);

// These move the window of a model that has a timeline. A direction is 1 or -1.
void ShiftWindow(ViewModel& model, int direction);
void ResizeWindow(ViewModel& model, int direction);
void CentreWindow(ViewModel& model, int64_t middle);

}  // namespace ptop
