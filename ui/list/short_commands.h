#pragma once

#include <span>

#include "hists/query/query.h"
#include "ui/list/row_text.h"

namespace ptop {

// A build's command lines are long, and differ late. So each that is wider than `cells` loses the folders of
// its words, and the words that all the rows of its program have.
void ShortenCommandLines(const Query& query, std::span<RowText> rows, int cells);

}  // namespace ptop
