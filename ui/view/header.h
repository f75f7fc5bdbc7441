#pragma once

#include <string>

#include "ui/draw/line.h"
#include "ui/view/view_model.h"

namespace ptop {

// The lines above every screen. Each keeps what matters most when it is short of room.

// What is profiled, with which event, and whether that is still going on.
Line TitleLine(ViewModel& model, const std::string& screen_title, int width, bool with_state);
// Samples, losses, complete stacks and idle time.
Line CountsLine(ViewModel& model, int width);
// These are empty when they have nothing to say.
Line EventTabs(ViewModel& model, int width);
Line NoticeLine(ViewModel& model, int width);
Line Breadcrumb(const Query& query, int width, bool with_hint);

}  // namespace ptop
