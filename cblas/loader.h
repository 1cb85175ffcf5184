#ifndef BOOSTVI_LOADER_H
#define BOOSTVI_LOADER_H

// boostvi_blas_open opens the library for boostvi's own use. It returns "", or
// why there is none. The functions up to boostvi_blas_leave may be called once it has succeeded.
const char *boostvi_blas_open(void);

const char *boostvi_blas_path(void);

// boostvi_blas_config returns OpenBLAS's account of its build, or "" for another BLAS.
const char *boostvi_blas_config(void);

// boostvi_blas_symbol returns NULL if the library lacks the symbol.
void *boostvi_blas_symbol(const char *name);

// boostvi_blas_one_thread applies the settings that hold for the whole process. It
// returns whether there are others, which each thread must apply around each call: by
// boostvi_blas_enter, and by passing what that returns to boostvi_blas_leave.
int boostvi_blas_one_thread(void);
int boostvi_blas_enter(void);
void boostvi_blas_leave(int threads);

// boostvi_blas_without_threads runs start, in which a BLAS that starts up starts no
// threads. The environment and this thread's affinity end up as they were.
void boostvi_blas_without_threads(void (*start)(void));

// boostvi_blas_resolve returns the routine behind a forwarder and keeps it in
// *slot. If no library has the routine, it ends the process with a message.
void *boostvi_blas_resolve(void **slot, const char *name);

#endif
