#include "ui/list/short_commands.h"

#include <gmock/gmock.h>

namespace ptop {
namespace {

TEST(ShortCommandsTest, LongLinesKeepWhatSetsThemApart) {
  std::vector<RowText> rows;
  for (const char* line : {"/usr/lib/gcc/cc1 -quiet -I /usr/include src/parse.c -O2 -o /tmp/a.s",
                           "/usr/lib/gcc/cc1 -quiet -I /usr/include src/render.c -O2 -o /tmp/b.s",
                           "/usr/bin/ld -L/usr/lib -o bin/shop parse.o render.o", "/usr/bin/make -j2", ""}) {
    rows.push_back({.cells = {line}});
  }
  ShortenCommandLines({.keys = {{.kind = SortKey::Kind::kCommandLine}}}, rows, 30);
  std::vector<std::string> cells;
  for (const RowText& row : rows) cells.push_back(row.cells[0]);
  EXPECT_THAT(cells, testing::ElementsAre("cc1 … parse.c … a.s", "cc1 … render.c … b.s",
                                          "ld -L/usr/lib -o shop parse.o render.o", "/usr/bin/make -j2", ""));
}

}  // namespace
}  // namespace ptop
