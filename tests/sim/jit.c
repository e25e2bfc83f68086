/* Stands for libnvidia-ptxjitcompiler.so.1, of which the simulated driver calls nothing. */
const int simulated_compiler = 1;
