// For the C programs that print a version's offsets from its headers.
#pragma once

#include <stddef.h>
#include <stdio.h>

#define NUMBER(name, value) printf("." #name " = %ld, ", (long)(value))
#define OFFSET(name, type, member) NUMBER(name, offsetof(type, member))
