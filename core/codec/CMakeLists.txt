find_path(ZSTD_INCLUDE_DIR zstd.h)
find_library(ZSTD_LIBRARY zstd)
if(NOT ZSTD_INCLUDE_DIR OR NOT ZSTD_LIBRARY)
    message(FATAL_ERROR "zstd and its header are needed: libzstd-dev, or conda-forge's zstd")
endif()

add_library(array_codec STATIC
    chunk_decoder.cc
    chunk_encoder.cc
    directions.cc
    exact.cc
    filter_bank.cc
    moments.cc
    noise_floor.cc
    record.cc
    sections.cc
    spatial_view.cc
    tiles.cc
)
target_include_directories(array_codec SYSTEM PUBLIC ${ZSTD_INCLUDE_DIR})
target_link_libraries(array_codec PUBLIC arraylab_core ${ZSTD_LIBRARY})
# Jamming two loops over lanes together stops GCC from vectorising them.
target_compile_options(array_codec PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fno-loop-unroll-and-jam>")

if(ENABLE_CORE_TESTS)
    add_executable(codec_kernels EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/benchmarks/codec_kernels.cc)
    target_link_libraries(codec_kernels PRIVATE array_codec)
endif()
