ptop_test_program(own_stack.so own_stack.c FLAGS -shared -fPIC -funwind-tables)
