// Loads a BPF program named `spinner` and runs it for half a second. Exits with 77 if the kernel refuses.
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { kLength = 2000 };

int main(void) {
  static struct bpf_insn code[kLength];
  code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
  for (int i = 1; i < kLength - 1; i++)
    code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
  code[kLength - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
  static union bpf_attr load = {
      .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = kLength, .prog_name = "spinner"};
  load.insns = (uintptr_t)code;
  load.license = (uintptr_t) "MIT";

  static char packet[64];
  static union bpf_attr run;
  run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
  run.test.data_in = (uintptr_t)packet;
  run.test.data_size_in = sizeof packet;
  run.test.repeat = 10000;
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
    if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0) return 77;
  }
  return 0;
}
