#ifndef BOOSTVI_LOADER_H
#define BOOSTVI_LOADER_H

// boostvi_blas_open opens the library for boostvi's own use. It returns "", or
// why there is none. The next four functions may be called once it has succeeded.
const char *boostvi_blas_open(void);

const char *boostvi_blas_path(void);

// boostvi_blas_config returns OpenBLAS's account of its build, or "" for another BLAS.
const char *boostvi_blas_config(void);

// boostvi_blas_symbol returns NULL if the library lacks the symbol.
void *boostvi_blas_symbol(const char *name);

void boostvi_blas_one_thread(void);

// boostvi_blas_resolve returns the routine behind a forwarder and keeps it in
// *slot. If no library has the routine, it ends the process with a message.
void *boostvi_blas_resolve(void **slot, const char *name);

#endif
