//go:build cgo && unix && !purego && !noasm && !boostvi_nonetlib

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loader.h"

static const char *const fast_libraries[] = {
#ifdef __APPLE__
	"/System/Library/Frameworks/Accelerate.framework/Accelerate",
#else
	"libopenblas.so.0",
	"libopenblas.so",
#endif
	NULL,
};

// These may be the slow reference BLAS, so they serve only a program's own calls
// to netlib. Such a program may have asked for one with -lblas, which the linker
// drops on seeing that the forwarders define every symbol.
static const char *const last_resorts[] = {"libcblas.so.3", "libblas.so.3", NULL};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// These are written once, under the lock. found is needed as RTLD_DEFAULT can be NULL.
static int searched, found;
static void *library;
static char problem[1024];

// A statically linked program can call dlopen, but crashes in what it loads.
static int linked_statically(void) {
	return dlsym(RTLD_DEFAULT, "malloc") == NULL;
}

static void *open_library(const char *path) {
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *first_with_symbol(const char *const *paths, const char *name) {
	for (; *paths != NULL; paths++) {
		void *handle = open_library(*paths);
		if (handle == NULL) {
			continue;
		}
		if (dlsym(handle, name) != NULL) {
			return handle;
		}
		dlclose(handle);
	}
	return NULL;
}

static void set_problem(const char *text) {
	if (problem[0] == '\0') {
		snprintf(problem, sizeof problem, "%s", text != NULL ? text : "it cannot be opened");
	}
}

// search chooses the library. After a bad BOOSTVI_BLAS it records the problem
// and goes on, since the program's own calls to netlib still need a library.
static void search(void) {
	searched = 1;
	if (linked_statically()) {
		set_problem("a statically linked program cannot load a library");
		return;
	}
	const char *path = getenv("BOOSTVI_BLAS");
	if (path != NULL && path[0] != '\0' && strcmp(path, "off") != 0) {
		library = open_library(path);
		if (library != NULL && dlsym(library, "cblas_dgemm") != NULL) {
			found = 1;
			return;
		}
		set_problem(library == NULL ? dlerror() : "the library lacks cblas_dgemm");
	}
	// The forwarders are hidden, so this can only see a BLAS that the program links.
	if (dlsym(RTLD_DEFAULT, "cblas_dgemm") != NULL) {
		library = RTLD_DEFAULT;
		found = 1;
		return;
	}
	library = first_with_symbol(fast_libraries, "cblas_dgemm");
	found = library != NULL;
	if (!found) {
		set_problem("OpenBLAS was not found (on Debian, install libopenblas-dev)");
	}
}

// takes_wide_integers passes a length that is 1 in its low 32 bits, and negative in all
// 64. Only these two calling conventions let a callee ignore the high bits.
static int takes_wide_integers(void) {
#if defined(__x86_64__) || defined(__aarch64__)
	double (*dot)(int64_t, const double *, int64_t, const double *, int64_t) = boostvi_blas_symbol("cblas_ddot");
	const double one = 1;
	return dot != NULL && dot(1 - ((int64_t)1 << 32), &one, 1, &one, 1) == 0;
#else
	return 0;
#endif
}

// start finds the library and makes its first call, which is when BLIS reads its settings.
static void start(void) {
	if (!searched) {
		search();
	}
	// OpenBLAS declares its integers, and must not run until its kernels have been checked.
	if (found && boostvi_blas_config()[0] == '\0' && takes_wide_integers()) {
		set_problem("the library takes 64-bit integers, and netlib passes 32");
	}
}

const char *boostvi_blas_open(void) {
	pthread_mutex_lock(&lock);
	boostvi_blas_without_threads(start);
	pthread_mutex_unlock(&lock);
	return problem;
}

void *boostvi_blas_symbol(const char *name) {
	return found ? dlsym(library, name) : NULL;
}

const char *boostvi_blas_path(void) {
	Dl_info info;
	if (dladdr(boostvi_blas_symbol("cblas_dgemm"), &info) == 0 || info.dli_fname == NULL) {
		return "the program's BLAS";
	}
	return info.dli_fname;
}

const char *boostvi_blas_config(void) {
	const char *(*config)(void) = (const char *(*)(void))boostvi_blas_symbol("openblas_get_config");
	return config != NULL ? config() : "";
}

void *boostvi_blas_resolve(void **slot, const char *name) {
	pthread_mutex_lock(&lock);
	if (!searched) {
		search();
	}
	pthread_mutex_unlock(&lock);

	void *routine = boostvi_blas_symbol(name);
	if (routine == NULL && !linked_statically()) {
		void *handle = first_with_symbol(last_resorts, name);
		routine = handle != NULL ? dlsym(handle, name) : NULL;
	}
	if (routine == NULL) {
		fprintf(stderr,
			"boostvi/cblas: the program called %s, and no BLAS has it. Install OpenBLAS, set "
			"BOOSTVI_BLAS to a library's path, or link one and build with -tags boostvi_nonetlib.\n",
			name);
		_exit(2);
	}
	__atomic_store_n(slot, routine, __ATOMIC_RELEASE);
	return routine;
}
