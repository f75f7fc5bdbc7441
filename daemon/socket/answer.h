#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "daemon/history/history_reader.h"
#include "daemon/socket/protocol.h"

namespace ptop {

// Takes one message of an answer. False if nobody is listening any more.
using MessageSink = absl::FunctionRef<bool(protocol::Kind, std::string_view payload)>;

// Sends the profiles of a window, or a timeline, and notes in `summary` what they cover. A NotFound error if
// history moved on meanwhile.
Status AnswerFromHistory(const protocol::Request& request, HistoryReader& history, MessageSink send,
                         protocol::Summary& summary);
Status SendProfile(TimeRange range, std::string_view packed, MessageSink send, protocol::Summary& summary);

}  // namespace ptop
