#pragma once

namespace ptop {

// Sends the log to standard error, without its debug lines.
void StartLogging();
void SetVerboseLogging(bool verbose);

}  // namespace ptop
