#pragma once

#include <string>

#include "base/unique_fd.h"

// Each does nothing when ptop was not started by systemd.
namespace ptop::systemd {

// Sends the log to the journal, with its levels, if that is where standard error goes.
void LogToJournal();
// The listening socket of ptop.socket; invalid if there is none.
UniqueFd TakeSocket();

void SayReady();
void SayReloading();
void SayStopping();
void SayAlive();
void SayStatus(const std::string& text);

}  // namespace ptop::systemd
