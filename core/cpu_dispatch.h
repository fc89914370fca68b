// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Compiles a function once for each x86 vector level and picks one at load time, so a
// single build is fast on this CPU and still runs on any other. Callees are inlined so
// that they get the same treatment.
#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__) && __GNUC__ >= 12
#define ARRAYLEARN_CPU_CLONES                                                            \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && defined(__linux__) && !defined(__clang__)
#define ARRAYLEARN_CPU_CLONES                                                            \
    __attribute__((flatten, target_clones("avx512f", "avx2", "default")))
#else
#define ARRAYLEARN_CPU_CLONES
#endif
