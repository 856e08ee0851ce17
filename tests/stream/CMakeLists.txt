taper_test(stream EACH_CPU_TARGET)
