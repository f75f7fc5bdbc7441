#include "collector/runtimes/copy/copier_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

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

}  // namespace

CopierPort CopierProgram::DirectPort() {
  return [program = std::make_shared<CopierProgram>()](const CopierRequest& request) {
    return program->Serve(request);
  };
}

void CopierProgram::Close::operator()(bpf_object* object) const { bpf_object__close(object); }

int CopierProgram::Load() {
  libbpf_set_print(LogLibbpf);
  const std::string_view image = EmbeddedCopier();
  std::unique_ptr<bpf_object, Close> object(bpf_object__open_mem(image.data(), image.size(), nullptr));
  if (!object) return -errno;
  const int has_task_registers =
      libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_task_pt_regs, nullptr) == 1;
  bpf_map__set_initial_value(bpf_object__find_map_by_name(object.get(), ".rodata"), &has_task_registers,
                             sizeof has_task_registers);
  if (const int error = bpf_object__load(object.get()); error != 0) return error;
  object_ = std::move(object);
  return 0;
}

int CopierProgram::Serve(const CopierRequest& request) {
  if (!object_) {
    if (request.kind != CopierRequest::Kind::kLoad) return -EINVAL;
    if (const int error = Load(); error != 0) return error;
  }
  const auto map = [this](const char* name) { return bpf_object__find_map_fd_by_name(object_.get(), name); };
  switch (request.kind) {
    case CopierRequest::Kind::kLoad: {
      const int fd = fcntl(bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "copy_frames")),
                           F_DUPFD_CLOEXEC, 0);
      return fd < 0 ? -errno : fd;
    }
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
