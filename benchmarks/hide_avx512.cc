// SPDX-License-Identifier: GPL-3.0-or-later
// Preloaded, it makes a process see a CPU without AVX-512, so that every library picks
// its AVX2 code. It needs Linux, and `cpuid_fault` in /proc/cpuinfo.
#include <asm/prctl.h>
#include <cpuid.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

long allow_cpuid(bool allowed)
{
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed);
}

void answer_cpuid(int, siginfo_t*, void* context)
{
    auto* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    if (std::memcmp(reinterpret_cast<void*>(registers[REG_RIP]), "\x0f\xa2", 2)) {
        std::signal(SIGSEGV, SIG_DFL); // It is a real fault, and will now recur.
        return;
    }
    const unsigned leaf = registers[REG_RAX], part = registers[REG_RCX];
    unsigned a, b, c, d;
    allow_cpuid(true);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(false);
    if (leaf == 7 && part == 0) {
        b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    }
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) void trap_cpuid()
{
    struct sigaction action = {};
    action.sa_sigaction = answer_cpuid;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    if (allow_cpuid(false)) {
        std::perror("cannot hide AVX-512");
        std::exit(1);
    }
}

} // namespace
