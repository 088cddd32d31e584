// Two system calls that glibc wraps only from 2.25 and 2.27 on. The portable build is against 2.17.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __has_include(<sys/random.h>)
#include <sys/random.h>
#else
inline ssize_t getrandom(void* into, size_t size, unsigned flags) { return syscall(SYS_getrandom, into, size, flags); }
#endif

#ifndef MFD_CLOEXEC
#include <linux/memfd.h>
inline int memfd_create(const char* name, unsigned flags) {
  return static_cast<int>(syscall(SYS_memfd_create, name, flags));
}
#endif

// The kernel's header has these, but clashes with <fcntl.h>.
#ifndef F_ADD_SEALS
#define F_ADD_SEALS 1033
#define F_GET_SEALS 1034
#define F_SEAL_SHRINK 2
#endif
