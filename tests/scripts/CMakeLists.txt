taper_test(scripts)
