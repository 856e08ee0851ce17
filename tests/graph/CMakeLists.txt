taper_test(graph)
