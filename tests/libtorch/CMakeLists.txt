if(TAPER_WITH_TORCH)
  taper_test(libtorch LINK taper_conformance taper_libtorch)
endif()
