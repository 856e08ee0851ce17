if(TAPER_WITH_WEBGPU)
  taper_test(webgpu PROGRAM LINK Taper::testing taper_codegen taper_wgpu
             $<TARGET_OBJECTS:taper_backend_webgpu>)
endif()
