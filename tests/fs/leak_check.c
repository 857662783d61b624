/* Linked into the sanitizers' build of rts-fs: their leak checker reads /proc as we exit. */
#include "confine/confine.h"

#include <fcntl.h>

__typeof__(confine_files) real_confine_files __asm__("__real_confine_files");
__typeof__(confine_files) confine_files_but_proc __asm__("__wrap_confine_files");

int confine_files_but_proc(const struct confine_path *paths, size_t count)
{
    AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);
    AUTO_FREE struct confine_path *all = xcalloc(count + 1, sizeof *all);
    memcpy(all, paths, count * sizeof *all);
    all[count] = (struct confine_path){ .fd = proc };
    return real_confine_files(all, count + 1);
}
