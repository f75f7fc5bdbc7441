#pragma once

// The system's header, and what ptop uses that came after Linux 5.14, so that it builds on RHEL 9 and Ubuntu
// 22.04. Whether the running kernel has a feature is found out at run time.
#include_next <linux/perf_event.h>
#include <linux/version.h>

// Macros, because a distribution may have added the enumerators already.
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#define PERF_FORMAT_LOST (1U << 4)
#define PERF_SAMPLE_BRANCH_PRIV_SAVE (1U << 18)
#endif
