/* Preloaded into the product's processes, so that the product itself needs no test hooks.
 *
 * It counts the calls that change a file under SOAK_FOLDER, DuckDB's own included, and kills the
 * process that makes the chosen one. It also shifts the wall clock. Both are steered through
 * SOAK_CONTROL, a file that every process maps: see interposer.py.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ({ static __typeof__(name) *real; real ?: (real = dlsym(RTLD_NEXT, #name)); })

static struct { int64_t steps_left, clock_shift; char victim[240]; } *control;
static const char *folder;

__attribute__((constructor)) static void attach(void) {
    int file = open(getenv("SOAK_CONTROL"), O_RDWR);
    control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    folder = strdup(getenv("SOAK_FOLDER"));
    close(file);
}

static int is_armed(void) { return folder && control->steps_left > 0; }

static void step(const char *call, const char *path) {
    if (!is_armed() || strncmp(path, folder, strlen(folder))) return;
    if (__atomic_sub_fetch(&control->steps_left, 1, __ATOMIC_SEQ_CST)) return;
    snprintf(control->victim, sizeof control->victim, "%s %s %s", program_invocation_short_name,
             call, path + strlen(folder));
    kill(getpid(), SIGKILL);
}

static void step_on(const char *call, int file) {
    char link[32], path[4096] = "";
    if (!is_armed()) return;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0) step(call, path);
}

/* A write is two steps: a kill before it, and one that tears it. */
ssize_t write(int file, const void *bytes, size_t size) {
    step_on("write", file);
    if (!is_armed() || size < 2 || lseek(file, 0, SEEK_CUR) < 0) return REAL(write)(file, bytes, size);
    ssize_t first = REAL(write)(file, bytes, size / 2);
    if (first < (ssize_t)(size / 2)) return first;
    step_on("half-write", file);
    ssize_t rest = REAL(write)(file, (const char *)bytes + first, size - first);
    return rest < 0 ? first : first + rest;
}

#define ON_FILE(type, name, parameters, ...) \
    type name parameters { step_on(#name, file); return REAL(name)(__VA_ARGS__); }
#define ON_PATH(name, parameters, ...) \
    int name parameters { step(#name, path); return REAL(name)(__VA_ARGS__); }

ON_FILE(ssize_t, pwrite, (int file, const void *b, size_t n, off_t at), file, b, n, at)
ON_FILE(ssize_t, pwrite64, (int file, const void *b, size_t n, off64_t at), file, b, n, at)
ON_FILE(int, ftruncate, (int file, off_t size), file, size)
ON_FILE(int, ftruncate64, (int file, off64_t size), file, size)
ON_FILE(int, fsync, (int file), file)
ON_FILE(int, fdatasync, (int file), file)
ON_PATH(rename, (const char *old, const char *path), old, path)
ON_PATH(unlink, (const char *path), path)
ON_PATH(remove, (const char *path), path)

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = REAL(clock_gettime)(clock, now);
    if (folder && clock == CLOCK_REALTIME) now->tv_sec += control->clock_shift;
    return failed;
}

int gettimeofday(struct timeval *now, void *zone) {
    int failed = REAL(gettimeofday)(now, zone);
    if (folder) now->tv_sec += control->clock_shift;
    return failed;
}
