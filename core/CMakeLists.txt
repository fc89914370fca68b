# The core needs neither GNU Radio nor Python.
find_package(Eigen3 3.3 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3f)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)
find_library(FFTW_THREADS_LIBRARY fftw3f_threads HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)

add_library(arraylab_core STATIC
    parallel.cc

    array/band_covariance.cc
    array/beam.cc
    array/beam_weights.cc
    array/bearing_search.cc
    array/combining.cc
    array/extractor.cc
    array/hermitian.cc
    array/steering_vector.cc

    samples/conversion.cc
    samples/sample_file.cc

    detect/activity.cc
    detect/backstop.cc
    detect/band_sampler.cc
    detect/boxes.cc
    detect/burst_finder.cc
    detect/burst_measures.cc
    detect/burst_timer.cc
    detect/burst_zoom.cc
    detect/engine.cc
    detect/frame_survey.cc
    detect/networks.cc
    detect/recent_frames.cc
    detect/ridges.cc
    detect/tracker.cc

    embed/quick_tuner.cc
    embed/sidebands.cc
    embed/signal_views.cc
    embed/view_statistics.cc

    spectral/channeliser.cc
    spectral/covariance_estimator.cc
    spectral/covariance_kernel.cc
    spectral/downconverter.cc
    spectral/feature_extractor.cc
    spectral/fft.cc
    spectral/slice_fft.cc
    spectral/standardised_stft.cc
    spectral/stockham.cc

    timeline/channel_clock.cc
    timeline/instant.cc
    timeline/timeline.cc
)
target_include_directories(arraylab_core PUBLIC .)
target_link_libraries(arraylab_core
    PUBLIC Eigen3::Eigen TBB::tbb
    PRIVATE ${FFTW_THREADS_LIBRARY} PkgConfig::FFTW PkgConfig::HIGHWAY
)
# Vectors of unknown length cannot be kept in arrays.
target_compile_definitions(arraylab_core
    PRIVATE "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
)
# Non-finite samples are set aside first, so complex products need no care for them.
target_compile_options(arraylab_core
    PUBLIC -fno-trapping-math "$<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>"
)

add_subdirectory(codec)
if(ENABLE_CORE_TESTS)
    add_subdirectory(tests)
endif()
