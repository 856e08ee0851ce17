taper_test(testing LINK Taper::testing)
