taper_test(program PROGRAM)
