#include "collector/runtimes/copy/copier_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

#include "base/log.h"
#include "base/text.h"

namespace ptop {

// From cmake/bpf.cmake.
std::string_view EmbeddedCopier();
std::string_view EmbeddedStackCopier();

namespace {

int LogLibbpf(libbpf_print_level level, const char* format, va_list arguments) {
  if (level != LIBBPF_WARN) return 0;
  char* text = nullptr;
  if (vasprintf(&text, format, arguments) < 0) return 0;
  // The verifier gives its reason last.
  const std::vector<std::string_view> lines = Split(text, '\n');
  for (const std::string_view line : std::span(lines).last(std::min<size_t>(lines.size(), 20)))
    Log(LogLevel::kDebug, "{}", line);
  std::free(text);
  return 0;
}

int DuplicateDescriptor(int fd) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  return copy < 0 ? -errno : copy;
}

// Plans and outputs then stay as they were.
int ShareMaps(const bpf_object* old, bpf_object* next) {
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, next) {
    const bpf_map* const kept =
        bpf_map__is_internal(map) ? nullptr : bpf_object__find_map_by_name(old, bpf_map__name(map));
    // The number of outputs is not known before loading.
    if (kept == nullptr ||
        (bpf_map__max_entries(map) != 0 && bpf_map__max_entries(map) != bpf_map__max_entries(kept)))
      continue;
    if (const int error = bpf_map__reuse_fd(map, bpf_map__fd(kept)); error != 0) return error;
  }
  return 0;
}

}  // namespace

CopierPort CopierProgram::DirectPort() {
  return [program = std::make_shared<CopierProgram>()](const CopierRequest& request) {
    return program->Serve(request);
  };
}

void CopierProgram::Close::operator()(bpf_object* object) const { bpf_object__close(object); }

int CopierProgram::Load(bool lists, bool stacks) {
  if (lists == copies_lists_ && stacks == copies_stacks_) return 0;
  libbpf_set_print(LogLibbpf);
  const std::string_view image = lists ? EmbeddedCopier() : EmbeddedStackCopier();
  std::unique_ptr<bpf_object, Close> object(bpf_object__open_mem(image.data(), image.size(), nullptr));
  if (!object) return -errno;
  const int has_task_registers =
      libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_task_pt_regs, nullptr) == 1;
  bpf_map__set_initial_value(bpf_object__find_map_by_name(object.get(), ".rodata"), &has_task_registers,
                             sizeof has_task_registers);
  if (!stacks) {
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object.get(), "stack_plans"), 1);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object.get(), "stack_ring"), sysconf(_SC_PAGESIZE));
  }
  if (const int error = object_ ? ShareMaps(object_.get(), object.get()) : 0; error != 0) return error;
  if (const int error = bpf_object__load(object.get()); error != 0) return error;
  object_ = std::move(object);
  copies_lists_ = lists;
  copies_stacks_ = stacks;
  return 0;
}

int CopierProgram::Serve(const CopierRequest& request) {
  const bool for_lists = request.kind == CopierRequest::Kind::kLoad;
  const bool for_stacks = request.kind == CopierRequest::Kind::kLoadForStacks;
  if (const int error = Load(copies_lists_ || for_lists, copies_stacks_ || for_stacks); error != 0)
    return error;
  if (!object_) return -EINVAL;
  const auto map = [this](const char* name) { return bpf_object__find_map_fd_by_name(object_.get(), name); };
  switch (request.kind) {
    case CopierRequest::Kind::kLoad:
    case CopierRequest::Kind::kLoadForStacks:
      return DuplicateDescriptor(
          bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "copy_frames")));
    case CopierRequest::Kind::kOpenStackRing:
      return DuplicateDescriptor(map("stack_ring"));
    case CopierRequest::Kind::kSetStackPlan:
      return bpf_map_update_elem(map("stack_plans"), &request.stack_region, &request.stack_plan, BPF_ANY);
    case CopierRequest::Kind::kEraseStackPlan:
      return bpf_map_delete_elem(map("stack_plans"), &request.stack_region);
    case CopierRequest::Kind::kSetOutput:
      return bpf_map_update_elem(map("outputs"), &request.cpu, &request.event_fd, BPF_ANY);
    case CopierRequest::Kind::kSetPlan:
      return bpf_map_update_elem(map("plans"), &request.key, &request.plan, BPF_ANY);
    case CopierRequest::Kind::kErasePlan:
      return bpf_map_delete_elem(map("plans"), &request.key);
  }
  return -EINVAL;
}

}  // namespace ptop
