#include "ui/terminal/palette.h"

#include <iterator>

namespace ptop {
namespace {

enum BasicColor : short { kOwn = -1, kBlack, kRed, kGreen, kYellow, kBlue, kMagenta, kCyan, kWhite };

struct Looks {
  Look rich;
  Look basic;
  int colorless = Look::kNone;
};

// In the order of Ink.
constexpr Looks kTextLooks[] = {
    /* kPlain */ {},
    /* kStrong */ {{kOwn, kOwn, Look::kBold}, {kOwn, kOwn, Look::kBold}, Look::kBold},
    /* kDim */ {{244}, {}},
    /* kAccent */ {{32}, {kCyan}},
    /* kHot */ {{196, kOwn, Look::kBold}, {kRed, kOwn, Look::kBold}, Look::kBold},
    /* kWarm */ {{166}, {kRed}, Look::kBold},
    /* kMild */ {{64}, {kGreen}},
    /* kKernel */ {{133}, {kMagenta}},
    /* kWarning */ {{166, kOwn, Look::kBold}, {kRed, kOwn, Look::kBold}, Look::kBold},
    /* kBetter */ {{33, kOwn, Look::kBold}, {kCyan, kOwn, Look::kBold}, Look::kBold},
    /* kTitleBar */ {{231, 24}, {kWhite, kBlue}, Look::kReverse},
    /* kBadge */ {{16, 220, Look::kBold}, {kBlack, kYellow}, Look::kBold},
    /* kTitles */ {{16, 250}, {kBlack, kWhite}, Look::kUnderline},
    /* kSortedTitle */ {{16, 153, Look::kBold}, {kBlack, kCyan}, Look::kUnderline | Look::kBold},
    /* kKeyBar */ {{16, 252}, {kBlack, kWhite}},
    /* kKeyName */ {{20, 252, Look::kBold}, {kBlue, kWhite, Look::kBold}, Look::kBold},
    /* kSelected */ {{231, 26, Look::kBold}, {kOwn, kOwn, Look::kReverse}, Look::kReverse},
    /* kMatch */ {{16, 213}, {kBlack, kMagenta}, Look::kBold | Look::kUnderline},
};
static_assert(std::size(kTextLooks) == static_cast<size_t>(Ink::kUserFrame));

struct FrameColors {
  short rich[kFrameShades];
  short basic;
};

constexpr FrameColors kFrameColors[] = {
    /* kUserFrame */ {{209, 215, 221, 216}, kYellow},
    /* kKernelFrame */ {{108, 114, 150, 151}, kGreen},
    /* kHotterFrame */ {{224, 217, 210, 203}, kRed},
    /* kColderFrame */ {{195, 153, 117, 75}, kCyan},
    /* kNeutralFrame */ {{249, 251, 250, 252}, kWhite},
};

Looks LooksOf(Ink ink) {
  const auto index = static_cast<size_t>(ink);
  if (index < std::size(kTextLooks)) return kTextLooks[index];
  const size_t frame = index - std::size(kTextLooks);
  const FrameColors& colors = kFrameColors[frame / kFrameShades];
  return {{16, colors.rich[frame % kFrameShades]}, {kBlack, colors.basic}, Look::kUnderline};
}

std::optional<ColorPair> ChosenFor(Ink ink, const ColorScheme& scheme) {
  switch (ink) {
    case Ink::kHot:
    case Ink::kWarm:
      return scheme.top;
    case Ink::kMild:
      return scheme.medium;
    case Ink::kPlain:
      return scheme.normal;
    case Ink::kSelected:
      return scheme.selected;
    case Ink::kTitleBar:
    case Ink::kKeyBar:
    case Ink::kKeyName:
      return scheme.root;
    default:
      return std::nullopt;
  }
}

}  // namespace

Look LookOf(Ink ink, int colors, const ColorScheme& scheme) {
  const Looks looks = LooksOf(ink);
  if (const std::optional<ColorPair> chosen = ChosenFor(ink, scheme); chosen && colors >= 8) {
    const auto fitted = [colors](short color) {
      return static_cast<short>(color % (colors == 256 ? 256 : 8));
    };
    return {fitted(chosen->foreground), fitted(chosen->background), looks.rich.effects};
  }
  // A terminal with more than 256 takes these numbers as red, green and blue.
  if (colors == 256) return looks.rich;
  return colors >= 8 ? looks.basic : Look{.effects = looks.colorless};
}

}  // namespace ptop
