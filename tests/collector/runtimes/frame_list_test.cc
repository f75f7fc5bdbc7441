#include <gmock/gmock.h>

#include <array>

#include "collector/runtimes/php/generated_frames.h"
#include "tests/support/made_up_perl.h"
#include "tests/support/made_up_php.h"
#include "tests/support/made_up_ruby.h"

namespace ptop {
namespace {

using testing::ElementsAre;

TEST(FrameList, EveryPhpGivesItsFunctionsFilesAndLines) {
  for (const php::Layout& layout : php::kLayouts)
    EXPECT_THAT(MadeUpPhp(layout).Sample(), ElementsAre("Page->render a.php:7 at 0", "{main} a.php:3 at 0"));
}

TEST(FrameList, EveryRubyGivesItsFunctionsFilesAndLines) {
  for (const ruby::Layout& layout : ruby::kLayouts) {
    const std::string page = layout.minor >= 3 ? "Page#" : "";
    for (const Arch arch : {Arch::kX86_64, Arch::kAarch64}) {
      EXPECT_THAT(MadeUpRuby(layout, arch).Sample(),
                  ElementsAre(page + "+ :0 at 0", page + "render a.rb:7 at 0", "<main> a.rb:3 at 0"));
    }
  }
}

TEST(FrameList, EveryPerlGivesItsFunctionsFilesAndLines) {
  for (const perl::Layout& layout : perl::kLayouts) {
    for (const bool is_threaded : {false, true}) {
      EXPECT_THAT(MadeUpPerl(layout, is_threaded).Sample(),
                  ElementsAre("Page::render a.pl:7 at 0", "(main) a.pl:3 at 0"));
    }
  }
}

TEST(FrameList, AnUnknownVersionIsNotGuessedAt) {
  php::Layout new_php = php::kLayouts[0];
  new_php.api = 20230831;
  EXPECT_THAT(MadeUpPhp(new_php).Sample(),
              ElementsAre(testing::HasSubstr("this is another, with API 20230831")));
  ruby::Layout new_ruby = ruby::kLayouts[0];
  new_ruby.major = 4;
  EXPECT_THAT(MadeUpRuby(new_ruby).Sample(), ElementsAre("ptop knows Ruby 3.1 to 3.4, and this is 4.1"));
  EXPECT_THAT(MadeUpPerl(perl::LayoutWith(38, 195), true).Sample(),
              ElementsAre(testing::EndsWith("this is 5.38")));

  MadeUpPhp thread_safe(php::kLayouts[0]);
  thread_safe.process.symbols.erase("executor_globals");
  EXPECT_THAT(thread_safe.Sample(), ElementsAre(testing::HasSubstr("thread-safe")));
}

TEST(FrameList, WhatWasReplacedAfterTheSampleIsUnknown) {
  MadeUpPhp php(php::kLayouts[0]);
  php.after_copy = [&] { php.process.Put(php.name + 24, 't'); };
  EXPECT_THAT(php.Sample(), ElementsAre("[unknown] at 0", "{main} a.php:3 at 0"));

  for (const int changed : {0, ruby::kLayouts[0].body_label, ruby::kLayouts[0].body_path}) {
    MadeUpRuby ruby(ruby::kLayouts[0]);
    ruby.after_copy = [&] { ruby.process.Put(ruby.body + changed, ruby.body); };
    EXPECT_THAT(ruby.Sample(), ElementsAre("+ :0 at 0", "[unknown] at 0", "<main> a.rb:3 at 0")) << changed;
  }

  MadeUpPerl perl(perl::kLayouts[0], true);
  perl.after_copy = [&] { perl.process.Put(perl.glob + 12, 0xff); };
  EXPECT_THAT(perl.Sample(), ElementsAre("[unknown] at 0", "(main) a.pl:3 at 0"));
}

TEST(FrameList, AListThatLoopsIsCut) {
  MadeUpPhp php(php::kLayouts[0]);
  php.process.Put(php.inner_frame + php::kLayouts[0].frame_previous, php.inner_frame);
  const std::vector<std::string> frames = php.Sample();
  EXPECT_EQ(frames.size(), size_t{kCopiedNodes});
  EXPECT_EQ(frames.back(), "[truncated]");

  // Empty arrays give no nodes to count.
  MadeUpPerl perl(perl::kLayouts[0], true);
  perl.process.Put(perl.stack + perl::kLayouts[0].stack_previous, perl.stack);
  perl.process.Put(perl.stack + perl::kLayouts[0].stack_top, -1);
  EXPECT_THAT(perl.Sample(), testing::IsEmpty());
}

TEST(FrameList, EachEntryGoesToItsOwnLoop) {
  const WalkedFrame loop{{.pc = 0x1010}}, helper{{.pc = 0x1800}}, extension{{.pc = 0x5000}};
  MadeUpPhp php(php::kLayouts[0]);
  php.process.Put(php.inner_frame + php::kLayouts[0].frame_flags, php::kLayouts[0].entry_flag);
  const auto sample = [&](const std::vector<WalkedFrame>& native) {
    php.process.walked = native;
    return php.Sample();
  };
  EXPECT_THAT(sample({helper, loop, extension, loop, helper}),
              ElementsAre("Page->render a.php:7 at 1", "{main} a.php:3 at 3"));
  // The extension is about to call it, and must not pass for its callee.
  EXPECT_THAT(sample({helper, extension, loop, helper}), ElementsAre("{main} a.php:3 at 2"));
  EXPECT_THAT(sample({loop, extension, loop, extension, loop}),
              ElementsAre("Page->render a.php:7 at 0", "{main} a.php:3 at 4"));
}

TEST(FrameList, FramesThatHaveRunAreKeptThoughTheirLoopIsNotFound) {
  MadeUpRuby ruby(ruby::kLayouts[0]);
  ruby.process.walked = {{{.pc = 0x5000}}, {{.pc = 0x1800}}};
  EXPECT_THAT(ruby.Sample(), ElementsAre("+ :0 at 1", "render a.rb:7 at 1", "<main> a.rb:3 at 1"));
}

TEST(FrameList, ARegularExpressionIsSteppedOutOfByItsPrologue) {
  MadeUpProcess process;
  const uint64_t start = MadeUpProcess::kStart + 0xff8, after_call = MadeUpProcess::kStart + 8;
  process.bytes.resize(0x3000);
  process.Put(start, std::to_array("\x53\x41\x57\x41\x56\x41\x55\x55\x48\x89\xfb\x48\x83\xec\x10"));
  process.Put(after_call - 2, uint16_t{0xd0ff});
  const std::array<uint64_t, 8> words = {after_call, 0, /*rbp*/ 0x77, 0, 0, 0, 0, after_call};
  const StackDump dump{.start = 0x9000, .bytes = std::as_bytes(std::span(words))};
  php::GeneratedFrames frames(process.memory(), std::nullopt);
  FrameCursor caller;
  ASSERT_EQ(frames.Step({start + 0x1100, 0x9000}, dump, caller), FrameStepper::Outcome::kStepped);
  EXPECT_EQ(caller.pc, after_call);
  EXPECT_EQ(caller.sp, 0x9040U);
  EXPECT_EQ(caller.fp, 0x77U);
  EXPECT_EQ(frames.Step({start - 1, 0x9000}, dump, caller), FrameStepper::Outcome::kNotMine);
  // Here the frame would end in something other than a return address.
  EXPECT_EQ(frames.Step({start + 0x20, 0x9000 - 8}, dump, caller), FrameStepper::Outcome::kNotMine);
}

}  // namespace
}  // namespace ptop
