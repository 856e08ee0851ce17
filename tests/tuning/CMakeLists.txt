taper_test(tuning PROGRAM LINK Taper::testing)
