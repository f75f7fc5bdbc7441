#include "cli/options/values.h"

#include <gmock/gmock.h>

#include "cli/options/call_graph_spec.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

TEST(Values, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(*ParseSeconds(".5"), 0.5);
  EXPECT_EQ(*ParseSeconds("1m30S"), 90);
  EXPECT_EQ(*ParsePercent("2.5%"), 2.5);
  EXPECT_EQ(*ParseBytes("16", 4096), 65536U);
  EXPECT_EQ(*ParseBytes("2M", 4096), 2U << 20);
  EXPECT_EQ(*ParseUser("root"), 0U);
  EXPECT_THAT(*ParseIds("12 34\n56,78"), testing::ElementsAre(12, 34, 56, 78));
  const TempDir folder;
  EXPECT_THAT(*ParseNames("a, file://" + folder.Write("list", "f<b, c>\r\n\r\nd")),
              testing::ElementsAre("a", "f<b, c>", "d"));
}

TEST(Values, AListIsReadAsEditorsSaveIt) {
  const TempDir folder;
  for (const char* list : {"work\rmain\r", "\xef\xbb\xbfwork\r\nmain", "\n work\t\n\nmain \n"})
    EXPECT_THAT(*ParseNames("file://" + folder.Write("list", list)), testing::ElementsAre("work", "main"))
        << list;
  const std::string wide("\xff\xfew\0\n\0", 6);
  EXPECT_THAT(MessageOf(ParseNames("file://" + folder.Write("list", wide)).status()),
              testing::HasSubstr("is not UTF-8"));
}

TEST(Values, OutOfRangeOrAmbiguousAreRefused) {
  for (const char* text : {"", "0", "-1", "nan", "inf", "1e99", "0,5", "2x"}) {
    EXPECT_TRUE(IsUsageError(ParseSeconds(text).status())) << text;
  }
  for (const char* text : {"", "%", "101", "-1", "0,5"}) EXPECT_FALSE(ParsePercent(text).ok()) << text;
  EXPECT_FALSE(ParseCount("2147483648").ok());
  EXPECT_FALSE(ParseIds(",").ok());
  EXPECT_FALSE(ParseCpus("3-1").ok());
}

TEST(CallGraphSpec, KnowsWordsByTheirValues) {
  CallGraphSpec spec;
  ASSERT_TRUE(spec.Parse("dwarf,4097,count,Fractal,2,10,callee,src").ok());
  EXPECT_EQ(spec.dump_bytes, 4104U);
  EXPECT_EQ(spec.drawing, CallGraphStyle::Drawing::kFractal);
  EXPECT_EQ(spec.direction, CallGraphStyle::Direction::kCalleeFirst);
  EXPECT_EQ(spec.style.min_percent, 2);
  EXPECT_EQ(spec.style.print_limit, 10U);
  EXPECT_EQ(spec.style.merge, CallGraphStyle::Merge::kSrcline);
  EXPECT_EQ(spec.style.value, CallGraphStyle::Value::kCount);
  ASSERT_TRUE(spec.Parse("fp,0.1").ok());
  EXPECT_EQ(spec.collection, StackCollection::kFramePointer);
  EXPECT_EQ(spec.style.min_percent, 0.1);
}

TEST(CallGraphSpec, RefusesWhatItCannotDo) {
  for (const char* text : {"lbr", "branch", "dwarf,70000", "1,2,3", "calle", "f", "graph,200"}) {
    EXPECT_TRUE(IsUsageError(CallGraphSpec().Parse(text))) << text;
  }
}

}  // namespace
}  // namespace ptop
