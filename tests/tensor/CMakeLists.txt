taper_test(tensor)
