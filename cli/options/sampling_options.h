#pragma once

#include "cli/options/call_graph_spec.h"
#include "cli/options/option.h"
#include "collector/live/live_source.h"
#include "collector/resolve/resolver.h"

namespace ptop {

// Each keeps references to its arguments.

OptionGroup TargetOptions(Target& target);
OptionGroup EventOptions(SamplingOptions& sampling);
// -g and --call-graph set sampling.stacks and its dump size from `spec`, which perfconfig may have filled.
OptionGroup StackOptions(SamplingOptions& sampling, CallGraphSpec& spec);
// How stacks are unwound and where names come from, for live samples and recordings alike.
OptionGroup ResolverOptions(ResolveOptions& resolve);

}  // namespace ptop
