taper_test(fusion LINK Taper::testing)
