set(small_binary -Wl,-z,noseparate-code,-z,max-page-size=4096)
ptop_test_program(small_stripped drap_alloca.c FLAGS ${small_binary} -s -funwind-tables)
ptop_test_program(small_debug_frame chain.c FLAGS ${small_binary} -g1 -gz -fno-asynchronous-unwind-tables)
ptop_test_program(split_dwarf chain.c FLAGS ${small_binary} -gsplit-dwarf)
