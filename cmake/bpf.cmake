# Builds the one BPF program, and source files that hold its bytes, as PTOP_BPF_SOURCE.
find_program(CLANG_FOR_BPF clang REQUIRED)
set(bpf_folder ${PROJECT_SOURCE_DIR}/collector/runtimes/copy)
file(GLOB bpf_headers ${bpf_folder}/*.h)

# The C++ function NAME gives the program as it is with the compiler flags that follow.
function(ptop_embed_bpf name)
  set(object ${PROJECT_BINARY_DIR}/generated/${name}.bpf.o)
  set(source ${PROJECT_BINARY_DIR}/generated/${name}.cc)
  set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_copier.cmake)
  add_custom_command(
    OUTPUT ${source}
    # The debug info becomes the types that libbpf needs.
    COMMAND ${CLANG_FOR_BPF} -target bpfel -O2 -g -Wall -Werror -nostdinc -DPTOP_FOR_${CMAKE_SYSTEM_PROCESSOR} ${ARGN}
            -I${PROJECT_SOURCE_DIR} -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
            -c ${bpf_folder}/copy.bpf.c -o ${object}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${object} -DOUTPUT=${source} -P ${embed}
    DEPENDS ${bpf_folder}/copy.bpf.c ${bpf_headers} ${PROJECT_SOURCE_DIR}/collector/records/stack_piece.h ${embed}
    VERBATIM)
  set(PTOP_BPF_SOURCE ${PTOP_BPF_SOURCE} ${source} PARENT_SCOPE)
endfunction()

ptop_embed_bpf(EmbeddedCopier)
# Without the lists it needs none of the kernel's types, and loads in a fraction of the time.
ptop_embed_bpf(EmbeddedStackCopier -DPTOP_STACKS_ONLY)
