taper_test(cpu_tensor EACH_CPU_TARGET)
target_sources(test_cpu_tensor PRIVATE ../cpu_matrix/operand.cpp)
