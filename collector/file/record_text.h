#pragma once

#include <string>

#include "arch/architecture.h"
#include "collector/file/file_header.h"
#include "collector/file/time_order.h"
#include "collector/records/record_decoder.h"

namespace ptop {

// Spells out records for -D, as safe text, under perf's labels.
class RecordText {
 public:
  explicit RecordText(const FileHeader& header);

  // The record must be one that decodes.
  void Append(const TimedRecord& record, std::string& text);

 private:
  RecordDecoder decoder_;
  const Architecture& architecture_;
  bool swap_;
};

}  // namespace ptop
