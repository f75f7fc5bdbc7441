#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"
#include "collector/runtimes/runtime.h"

namespace ptop::v8 {

// Where one build of V8 keeps things. Offsets that no known version changes are beside the code that uses
// them.
struct Layout {
  // Instance types, which a build lists for post-mortem debuggers. Negative for one that it lacks.
  struct Types {
    int map = -1;
    int oddball = -1;
    int first_closure = -1;
    int shared_info = -1;
    int shared_info_wrapper = -1;
    int scope_info = -1;
    int script = -1;
    int debug_info = -1;
    int bytecode_array = -1;
    int interpreter_data = -1;
    int code = -1;
    int instruction_stream = -1;  // Without it, a Code object holds its own instructions.
    int byte_array = -1;
    int trusted_byte_array = -1;
    int fixed_array = -1;
    int trusted_fixed_array = -1;
    int protected_fixed_array = -1;
    int weak_fixed_array = -1;
    int trusted_weak_fixed_array = -1;
  };
  // The list leaves out too many of these, so they are kept for each version.
  struct Offsets {
    int closure_shared_info;
    int shared_scope_info;
    int shared_script;
    int shared_flags;            // The function's number in its script follows.
    bool scope_has_fixed_start;  // Its place in the source comes before its variables, not after.
    int bytecode_positions;
    int code_data;  // A baseline function's bytecode, or an optimized one's deoptimization data.
    int code_positions;
    int code_flags;
    int code_size;
    int deopt_literals;     // This and the next are indexes.
    int deopt_shared_info;  // The inlining positions follow.
    int frame_feedback_vector;
    bool has_maglev_points;  // In the form that maglev_points.h reads.
  };

  Types types;
  Offsets offsets{};
  int bytecode_header_size = 0;
  int code_header_size = 0;  // Of the object that holds instructions.
  int baseline_kind = 0;     // Maglev's and TurboFan's follow.
  // Each bytecode's size, for each of three operand widths. Without it, baseline frames have no lines.
  std::string bytecode_sizes;
};

// Nothing for a file that does not hold V8. An error for a version or a build that ptop does not know.
StatusOr<std::optional<Layout>> ReadLayout(RuntimeImage& image);

}  // namespace ptop::v8
