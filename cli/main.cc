#include "cli/command.h"

int main(int argc, char** argv) { return ptop::RunCommandLine({argv + (argc > 0 ? 1 : 0), argv + argc}); }
