#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "hists/profile_source.h"
#include "hists/stacks/tally.h"
#include "hists/tables/table.h"
#include "hists/trees/call_tree.h"
#include "ui/draw/line.h"

namespace ptop {

// Numbers as the screens show them.

inline constexpr int kShareWidth = 7;  // Of `100.00%`.

std::string ShareText(double percent);
// `9999`, `12.3K`, `4.56M`.
std::string BriefCount(double count);
// `12.3ms`, `4.56MB`, or a brief count.
std::string AmountText(double period, Unit unit);
// `0.98 CPUs`, `0.004 CPUs`.
std::string CpusText(double cpus);
// A tree's figure for some of its period: a share, or an amount if it asks for those.
std::string TreeFigureText(const CallTree& tree, double period);
// `45s`, `10m`, `1h30m`, `2d`.
std::string BriefDuration(int64_t seconds);
// The same, between the whole seconds that a clock shows at its ends.
std::string BriefLength(TimeRange range);

// By its basis: `+187ms`, `+51.2ms/s`, or percentage points as `+5.12%`.
std::string ChangeText(const Change& change, Unit unit);
// The same, with `▲` or `▼` and a colour if it is more than noise.
Line MarkedChange(const Change& change, Unit unit);
// `+15%`, `new` or `gone`, in that colour.
Line RelativeChange(const Change& change);
// `0.70 s → 1.39 s, +99%▲`.
Line MarkedAmounts(const Change& change, Unit unit);

// A heavy stroke for Self, and a light one for the rest of Children.
Line ShareBar(double self_percent, double children_percent, int cells, double full_percent = 100);
// A block as high as `fraction` of a cell; a blank for zero or less.
char32_t LevelGlyph(double fraction);
// The newest values at the right. The top of the scale is a little over their highest.
Line Sparkline(std::span<const float> percents, int cells);

}  // namespace ptop
