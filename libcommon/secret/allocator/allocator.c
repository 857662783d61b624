/*
 * Keeps a used key from lingering in memory. libjq, libcurl and OpenSSL each copy it and free the
 * copy as it is, so a program that links this file gets a free() and a realloc() that overwrite
 * first. It is not in libcommon's archive, where every program would take it: see ../build.mk.
 */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(name) 0 /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
#endif

/* AddressSanitizer brings an allocator of its own. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !__has_feature(address_sanitizer)

void glibc_free(void *memory) __asm__("__libc_free");

void free(void *memory)
{
    if (memory)
        explicit_bzero(memory, malloc_usable_size(memory));
    glibc_free(memory);
}

void *realloc(void *memory, size_t size)
{
    size_t held = memory ? malloc_usable_size(memory) : 0;
    if (memory && size <= held)
        return memory;
    void *moved = malloc(size);
    if (moved && memory) {
        memcpy(moved, memory, held);
        free(memory);
    }
    return moved;
}

#endif
