#include "ui/list/list_screen.h"

#include <algorithm>
#include <memory>

#include "hists/names/idle_threads.h"
#include "ui/list/threads_screen.h"
#include "ui/list/wakers.h"
#include "ui/list/zoom.h"
#include "ui/view/query_keys.h"

namespace ptop {

bool ListScreen::Load() {
  const bool new_question = loaded_query_ != model_.query() || loaded_event_ != model_.event() ||
                            loaded_baseline_ != model_.table().has_baseline;
  if (new_question) {
    loaded_query_ = model_.query();
    loaded_event_ = model_.event();
    loaded_baseline_ = model_.table().has_baseline;
    columns_.Reset();
    top_ = cursor_ = {};
  }
  if (outline_.Load(cursor_.row + 2 * page_)) {
    trends_.clear();
    FollowAnchor(new_question);
    outline_.Load(cursor_.row + 2 * page_);
  }
  return outline_.size() > 0;
}

void ListScreen::FollowAnchor(bool new_question) {
  const std::optional<int> row = anchor_ ? outline_.Find(anchor_->row) : std::nullopt;
  if (!row) {
    // Its row is gone, so the one that took its place is selected.
    const bool stays = anchor_ && !new_question && outline_.size() > 0;
    if (stays) return SetCursor({std::min(cursor_.row, outline_.size() - 1), 0});
    anchor_.reset();
    cursor_ = {};
    return;
  }
  cursor_ = {*row, 0};
  const Outline::Branches* branches = anchor_->path ? outline_.TreeOf(*row) : nullptr;
  for (size_t line = 0; branches != nullptr && line < branches->lines.size(); ++line) {
    if (branches->tree.nodes[branches->lines[line].node].path == anchor_->path) cursor_.line = line + 1;
  }
}

void ListScreen::SetCursor(Place place) {
  cursor_ = place;
  anchor_ = {.row = outline_.IdOf(place.row)};
  if (const TreeLine* line = outline_.TreeLineAt(place)) {
    anchor_->path = outline_.TreeOf(place.row)->tree.nodes[line->node].path;
  }
}

void ListScreen::MoveBy(int lines) {
  if (lines == -kFarthestMove) {
    anchor_.reset();
    cursor_ = {};
    return;
  }
  if (!Load()) return;
  if (lines == kFarthestMove) {
    outline_.Load(ViewModel::kAllRows);
    return SetCursor({outline_.size() - 1, outline_.LastLineOf(outline_.size() - 1)});
  }
  SetCursor(outline_.Step(cursor_, lines));
  if (std::abs(lines) >= page_ && top_.row < outline_.size()) top_ = outline_.Step(top_, lines);
}

void ListScreen::Click(int /*x*/, int y) {
  if (!Load() || y < first_line_) return;
  const std::vector<Place> places = VisiblePlaces(page_);
  if (y - first_line_ >= static_cast<int>(places.size())) return;
  if (places[y - first_line_] == cursor_) return Fold(Opening::kToggle);
  SetCursor(places[y - first_line_]);
}

bool ListScreen::IsOnIdleThreads() { return outline_.RowAt(cursor_.row).context == kIdleThreadsContext; }

void ListScreen::Fold(Opening opening) {
  if (!Load()) return;
  if (opening != Opening::kClose && IsOnIdleThreads()) return model_.ToggleIdleThreads();
  const TreeLine* line = outline_.TreeLineAt(cursor_);
  const bool folds = line != nullptr ? line->folds : outline_.Opens(cursor_.row);
  const bool open = line != nullptr ? line->open : outline_.IsOpen(cursor_.row);
  if (opening == Opening::kClose && !open) return SetCursor(outline_.ParentOf(cursor_).value_or(cursor_));
  if (opening == Opening::kOpen && open) return MoveBy(1);
  if (!folds) return model_.Say(model_.has_stacks() ? "" : "Call trees need stacks. Sample with -g.");
  SetCursor(line != nullptr ? Place{cursor_.row, line->head + 1} : cursor_);
  const bool deep = opening == Opening::kToggleDeep;
  outline_.SetOpen(cursor_, !open, deep);
}

void ListScreen::FoldAll(bool open) {
  if (!Load()) return;
  while (const std::optional<Place> parent = open ? std::nullopt : outline_.ParentOf(cursor_))
    SetCursor(*parent);
  outline_.SetAllOpen(open);
  FollowAnchor(false);
}

void ListScreen::Enter() {
  if (!Load()) return;
  const TreeLine* line = outline_.TreeLineAt(cursor_);
  if (IsOnIdleThreads() || (line != nullptr ? line->folds : outline_.Opens(cursor_.row)))
    return Fold(Opening::kToggle);
  navigator_.OfferActions();
}

void ListScreen::Zoom(SortKey::Kind kind) {
  const bool has_rows = Load();
  if (has_rows) SetCursor(cursor_);
  ToggleZoom(model_, navigator_, has_rows ? &outline_.RowAt(cursor_.row) : nullptr, kind);
}

bool ListScreen::StepBack() { return UndoNarrowing(model_); }

bool ListScreen::Select(const FunctionRef& function) {
  const std::optional<int> row = Load() ? outline_.Reveal(function.value) : std::nullopt;
  if (row) SetCursor({*row, 0});
  return row.has_value();
}

std::optional<FunctionRef> ListScreen::SelectedFunction() {
  if (!Load()) return std::nullopt;
  const TreeLine* line = outline_.TreeLineAt(cursor_);
  if (line == nullptr) return FunctionOfRow(outline_.table(), outline_.RowAt(cursor_.row));
  const CallTree& tree = outline_.TreeOf(cursor_.row)->tree;
  return FunctionAt(*tree.names, tree.nodes[line->node].frame, model_.query());
}

Bindings ListScreen::WaitKeys() {
  const auto wakers = [this] {
    if (Load()) OpenWakers(model_, navigator_, outline_.RowAt(cursor_.row));
  };
  const auto threads = [this] {
    Query by_thread{.keys = {{.kind = SortKey::Kind::kTid}}};
    if (const Status served = model_.source().Serve(by_thread); !served.ok())
      return model_.Say(MessageOf(served));
    navigator_.Open(std::make_unique<ThreadsScreen>(model_, navigator_));
  };
  return {{{'W'}, "Wakers: who ended the row's waits, with their stacks", wakers, "Wakers", 2, true},
          {{'A'}, "All threads: how long each ran, waited for a CPU and was blocked", threads, "Threads", 2},
          {{'I'}, "Show the threads that slept all the time, or fold them", [this] {
             model_.ToggleIdleThreads();
           }}};
}

Bindings ListScreen::Keys() {
  using enum SortKey::Kind;
  const auto zoom = [this](int key, std::string_view help, SortKey::Kind kind) {
    return Binding{.keys = {key}, .help = help, .action = [this, kind] { Zoom(kind); }, .in_menu = true};
  };
  Bindings keys = {
      {{kKeyEnter}, "Open or close the row; the menu if it has nothing below", [this] { Enter(); }},
      {{'+', '-'}, "Open or close one level", [this] { Fold(Opening::kToggle); }},
      {{kKeyRight}, "Open one level", [this] { Fold(Opening::kOpen); }},
      {{kKeyLeft}, "Close, or go up a level", [this] { Fold(Opening::kClose); }},
      {{'e'},
       "Open or close everything below the selection",
       [this] { Fold(Opening::kToggleDeep); },
       "",
       0,
       true},
      {{'E'}, "Open all rows", [this] { FoldAll(true); }},
      {{'C'}, "Close all rows", [this] { FoldAll(false); }},
      zoom('d', "Zoom into the module, or out", kDso),
      zoom('p', "Zoom into the process, or out", kPid),
      zoom('t', "Zoom into the thread, or out", kTid),
      zoom('u', "Zoom into the cgroup, or out", kCgroup),
      {{'k'}, "Zoom into the kernel, or out", [this] { ToggleKernelZoom(model_); }, "", 0, true},
  };
  for (Binding& binding : model_.has_thread_states() ? WaitKeys() : Bindings())
    keys.push_back(std::move(binding));
  for (Binding& binding : RowKeys(model_, navigator_)) keys.push_back(std::move(binding));
  keys.push_back({{'H'}, "Hide or show the column titles", [this] { shows_titles_ = !shows_titles_; }});
  return keys;
}

}  // namespace ptop
