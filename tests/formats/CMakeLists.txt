taper_test(formats)
