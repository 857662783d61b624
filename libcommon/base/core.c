/* Allocation and randomness: the two things that a program cannot go on without. */
#include "base/core.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/random.h>

bool str_in(const char *text, const char *const *list)
{
    for (; list && *list; list++)
        if (str_eq(text, *list))
            return true;
    return false;
}

void out_of_memory(void)
{
    static const char result[] = "{\"ok\":false,\"error\":{\"code\":\"resource_limit\","
                                 "\"message\":\"out of memory\",\"retryable\":false}}\n";
    static const char line[] = "rts: out of memory\n";
    IGNORE(write(STDOUT_FILENO, result, sizeof result - 1));
    IGNORE(write(STDERR_FILENO, line, sizeof line - 1));
    _exit(1);
}

static void *allocated(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t size)
{
    return allocated(realloc(memory, size ? size : 1));
}

void memory_return_eagerly(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
}

char *xstrdup(const char *text)
{
    return allocated(strdup(text));
}

char *xasprintf(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int n = vasprintf(&text, format, args);
    va_end(args);
    return allocated(n < 0 ? NULL : text);
}

void random_text(char *ret, size_t length, const char *alphabet)
{
    /* Only a kernel too old to make a sandbox fails here. */
    if (getentropy(ret, length) < 0)
        abort();
    size_t letters = strlen(alphabet);
    for (size_t i = 0; i < length; i++)
        ret[i] = alphabet[(unsigned char)ret[i] % letters];
    ret[length] = '\0';
}
