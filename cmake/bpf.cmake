# Builds the one BPF program, and a source file that holds its bytes, as PTOP_BPF_SOURCE.
find_program(CLANG_FOR_BPF clang REQUIRED)
set(bpf_folder ${PROJECT_SOURCE_DIR}/collector/runtimes/copy)
set(bpf_object ${PROJECT_BINARY_DIR}/generated/copy.bpf.o)
set(PTOP_BPF_SOURCE ${PROJECT_BINARY_DIR}/generated/embedded_copier.cc)
add_custom_command(
  OUTPUT ${PTOP_BPF_SOURCE}
  # The debug info becomes the types that libbpf needs.
  COMMAND ${CLANG_FOR_BPF} -target bpfel -O2 -g -Wall -Werror -nostdinc -DPTOP_FOR_${CMAKE_SYSTEM_PROCESSOR}
          -ffile-prefix-map=${bpf_folder}=. -fdebug-compilation-dir=. -c ${bpf_folder}/copy.bpf.c -o ${bpf_object}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${bpf_object} -DOUTPUT=${PTOP_BPF_SOURCE} -P ${CMAKE_CURRENT_LIST_DIR}/embed_copier.cmake
  DEPENDS ${bpf_folder}/copy.bpf.c ${bpf_folder}/copy_plan.h ${bpf_folder}/copy_node.h ${CMAKE_CURRENT_LIST_DIR}/embed_copier.cmake
  VERBATIM)
