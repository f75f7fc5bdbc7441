#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "formats/html.h"
#include "tests/formats/browser.h"

namespace ptop {

// Stacks are written from the root, with `;` between frames, and a frame that ends in `*` is inlined. Each
// sample is a millisecond.
using PageSamples = std::vector<std::pair<std::string, uint64_t>>;
Profile PageProfile(const PageSamples& stacks, const std::string& program = "app",
                    const std::string& event = "cpu-clock");
Profile SmallPageProfile();
// Of the profiles' sum. Those with a start time make its timeline.
std::string PageOf(const std::vector<Profile>& profiles, const Query& query = {},
                   const PageOptions& options = {});
std::string ComparisonPageOf(const Profile& before, const Profile& after);

// All of these tests share one browser: Chromium, or with PTOP_BROWSER=firefox, Firefox.
class HtmlPage : public testing::Test {
 protected:
  static void TearDownTestSuite() { browser_.reset(); }
  void SetUp() override;
  void TearDown() override;

  static std::string TextOf(const std::string& id);
  static std::string DetailsAfter(const std::string& keys);
  // Replaces the search, and gives what the page then says of it.
  static std::string Search(const std::string& text);
  // These cells of each row.
  static std::string Rows(const std::string& columns);
  // At a fraction of the element's width, and some pixels below its top.
  static PagePoint PointIn(const std::string& id, double across, double down);
  static PagePoint FrameAt(double across, int depth) { return PointIn("canvas", across, 19 * depth + 13); }
  // `red`, `blue`, `purple` or `grey`, near the bottom of the frame there.
  static std::string HueAt(double across, int depth);
  static void GoBack();

  static inline std::unique_ptr<Browser> browser_;
};

}  // namespace ptop
