/* Preloaded into a program, this hides AVX-512 and VNNI from it, since ONNX Runtime has no setting
 * for that. Linux must be able to trap CPUID, which /proc/cpuinfo shows as cpuid_fault. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Their bits in leaf 7, with those of AMX. */
static const unsigned HIDDEN_B = 0xDC230000, HIDDEN_C = 0x00005842, HIDDEN_D = 0x03C0010C;

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    unsigned a, b, c, d, leaf = r[REG_RAX], part = r[REG_RCX];
    if (info->si_code != SI_KERNEL || memcmp((void *)r[REG_RIP], "\x0f\xa2", 2)) {
        signal(number, SIG_DFL); /* a real fault */
        return;
    }
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part) a = b = c = d = 0;
    if (leaf == 7) b &= ~HIDDEN_B, c &= ~HIDDEN_C, d &= ~HIDDEN_D;
    r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d;
    r[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0)) {
        perror("cannot trap CPUID");
        _exit(1);
    }
}
