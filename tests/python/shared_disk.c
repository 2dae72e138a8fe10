/* Preloaded into the server, this makes a local disk misbehave as SHARED_DISK says. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

static int is(const char *kind) {
    const char *set = getenv("SHARED_DISK");
    return set && !strcmp(set, kind);
}

static int fail(int error) {
    errno = error;
    return -1;
}

static int share_a_folder(const char *a, const char *b) {
    size_t length = strrchr(a, '/') - a;
    return strrchr(b, '/') - b == length && !strncmp(a, b, length);
}

/* NFS sends a request again if its answer is lost, and reports how the second one went. */
int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    if (is("linkless") || (is("beegfs") && !share_a_folder(from, to))) return fail(EPERM);
    int status = REAL(linkat)(from_folder, from, to_folder, to, flags);
    return !status && is("nfs") ? fail(EEXIST) : status;
}

int rename(const char *from, const char *to) {
    int status = REAL(rename)(from, to);
    return !status && is("nfs") ? fail(ENOENT) : status;
}

/* Only the files under a folder called `lustre` lack locks. */
int flock(int file, int operation) {
    char link[64], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/lustre/")) return fail(ENOSYS);
    return REAL(flock)(file, operation);
}

/* Resolving a file called `flaky` fails once: when the file FLAKY_COUNT has lost its last byte. */
char *realpath(const char *path, char *resolved) {
    const char *count = getenv("FLAKY_COUNT");
    struct stat status;
    if (count && strstr(path, "/flaky.") && !stat(count, &status) && status.st_size) {
        if (!truncate(count, status.st_size - 1) && status.st_size == 1) {
            errno = EIO;
            return NULL;
        }
    }
    return REAL(realpath)(path, resolved);
}
