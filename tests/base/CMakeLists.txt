taper_test(base)
