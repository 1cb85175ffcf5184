//go:build cgo && unix && !purego && !noasm && !boostvi_nonetlib

#define _GNU_SOURCE
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "loader.h"

// An OpenMP runtime may pin the thread that loads it, and any thread that calls it.
// restore_affinity undoes what has happened to this thread since save_affinity.
#ifdef __linux__
static __thread cpu_set_t saved_cpus;

static void save_affinity(void) {
	if (sched_getaffinity(0, sizeof saved_cpus, &saved_cpus) != 0) {
		CPU_ZERO(&saved_cpus);
	}
}

static void restore_affinity(void) {
	cpu_set_t cpus;
	if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && !CPU_EQUAL(&cpus, &saved_cpus)) {
		sched_setaffinity(0, sizeof saved_cpus, &saved_cpus);
	}
}
#else
static void save_affinity(void) {}
static void restore_affinity(void) {}
#endif

// OpenBLAS starts a spinning thread for each CPU as it loads, and BLIS built as a plain
// libblas exports no settings. Only these variables reach them.
static const char *const variables[] = {
	"OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "BLIS_JC_NT", "BLIS_PC_NT", "BLIS_IC_NT", "BLIS_JR_NT", "BLIS_IR_NT",
};
enum { variable_count = sizeof variables / sizeof *variables };

void boostvi_blas_without_threads(void (*start)(void)) {
	char *saved[variable_count];
	for (int i = 0; i < variable_count; i++) {
		const char *value = getenv(variables[i]);
		saved[i] = value != NULL ? strdup(value) : NULL;
		// Each of BLIS's loops has one thread unless its variable is set.
		if (value != NULL || strstr(variables[i], "NUM_THREADS") != NULL) {
			setenv(variables[i], "1", 1);
		}
	}
	save_affinity();
	start();
	restore_affinity();
	for (int i = 0; i < variable_count; i++) {
		if (saved[i] != NULL) {
			setenv(variables[i], saved[i], 1);
		} else {
			unsetenv(variables[i]);
		}
		free(saved[i]);
	}
}

// These are set once, before any call, and are NULL where the library lacks them.
static int (*openmp_threads)(void);
static void (*openmp_set_threads)(int);
static void (*blis_set_threads)(int64_t);
static void (*blis_set_ways)(int64_t, int64_t, int64_t, int64_t, int64_t);

// OpenMP keeps its count of threads for each calling thread, and so does BLIS from version 1.
int boostvi_blas_enter(void) {
	if (blis_set_threads != NULL && blis_set_ways != NULL) {
		blis_set_threads(1);
		blis_set_ways(1, 1, 1, 1, 1);
	}
	if (openmp_threads == NULL || openmp_set_threads == NULL) {
		return 0;
	}
	save_affinity();
	int threads = openmp_threads();
	openmp_set_threads(1);
	return threads;
}

void boostvi_blas_leave(int threads) {
	if (threads > 0) {
		openmp_set_threads(threads);
		restore_affinity();
	}
}

int boostvi_blas_one_thread(void) {
	void (*openblas_set_threads)(int) = boostvi_blas_symbol("openblas_set_num_threads");
	openmp_threads = boostvi_blas_symbol("omp_get_max_threads");
	openmp_set_threads = boostvi_blas_symbol("omp_set_num_threads");
	blis_set_threads = boostvi_blas_symbol("bli_thread_set_num_threads");
	blis_set_ways = boostvi_blas_symbol("bli_thread_set_ways");
	int threads = boostvi_blas_enter();
	if (openblas_set_threads != NULL) {
		openblas_set_threads(1);
	}
	boostvi_blas_leave(threads);
	return threads > 0 || blis_set_threads != NULL;
}
