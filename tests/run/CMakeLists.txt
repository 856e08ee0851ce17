taper_test(run PROGRAM LINK PkgConfig::sndfile)
