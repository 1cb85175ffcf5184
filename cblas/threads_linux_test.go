//go:build cgo && !purego && !noasm && !boostvi_nonetlib

package cblas

import (
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

var threadedLibraries = flag.String("threaded", "", "the `paths` of real libraries that use threads, separated as in PATH")

// openMPLibrary is a BLAS for the forms of product that these tests and the loader use.
const openMPLibrary = `
void cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha, double *a, int lda, double *b, int ldb, double beta, double *c, int ldc) {
	#pragma omp parallel for if (m > 2)
	for (int i = 0; i < m; i++)
		for (int j = 0; j < n; j++) {
			double sum = 0;
			for (int p = 0; p < k; p++) sum += a[i*lda+p] * b[p*ldb+j];
			c[i*ldc+j] = sum;
		}
}
void cblas_dtrmm(int order, int side, int uplo, int ta, int diag, int m, int n, double alpha, double *a, int lda, double *b, int ldb) {
	#pragma omp parallel for if (m > 2)
	for (int i = 0; i < m; i++)
		for (int j = 0; j < n; j++) {
			double sum = 0;
			for (int p = j; p < n; p++) sum += b[i*ldb+p] * a[p*lda+j];
			b[i*ldb+j] = sum;
		}
}`

func TestOneThreadAndNoPinning(t *testing.T) {
	if os.Getenv(envChild) != "" {
		watchThreads(t)
		return
	}
	libraries := append(filepath.SplitList(*threadedLibraries), compileLibrary(t, filepath.Join(t.TempDir(), "openmp.so"), openMPLibrary, "-O2", "-fopenmp"))
	for _, library := range libraries {
		for _, settings := range [][]string{
			{"OMP_NUM_THREADS=8", "OPENBLAS_NUM_THREADS=8"},
			{"OMP_NUM_THREADS=8", "OMP_PROC_BIND=true", "BLIS_NUM_THREADS=8", "BLIS_IC_NT=8"},
		} {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(append(os.Environ(), envChild+"=1", envLibrary+"="+library), settings...)
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%s with %v: %v\n%s", library, settings, err, out)
			}
		}
	}
}

var allowedCPUs = regexp.MustCompile(`Cpus_allowed_list:\s*(\S+)`)

// affinities returns the CPUs that each thread may use.
func affinities() (lists []string) {
	files, _ := filepath.Glob("/proc/self/task/*/status")
	for _, file := range files {
		if status, err := os.ReadFile(file); err == nil { // or the thread has ended
			lists = append(lists, string(allowedCPUs.FindSubmatch(status)[1]))
		}
	}
	return lists
}

// watchThreads multiplies on several threads, and meanwhile looks for threads that
// Go did not start and for any that is pinned.
func watchThreads(t *testing.T) {
	want := affinities()[0]
	if _, err := Load(); err != nil {
		t.Fatal(err)
	}
	const n = 160
	a := wholeNumbers(rand.New(rand.NewPCG(1, 2)), n, n)
	var workers sync.WaitGroup
	done, looked := make(chan struct{}), make(chan struct{})
	defer close(looked)
	for range 3 {
		workers.Add(1)
		go func() {
			runtime.LockOSThread()
			for range 4 {
				c := clone(a)
				Gemm(blas.NoTrans, blas.NoTrans, 1, a, a, 0, c)
				Trmm(blas.Right, blas.NoTrans, 1, blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: a.Stride, Data: a.Data}, c)
			}
			workers.Done()
			<-looked // keeps the thread alive
		}()
	}
	go func() {
		workers.Wait()
		close(done)
	}()
	for finished := false; !finished; {
		select {
		case <-done:
			finished = true
		default:
		}
		lists := affinities()
		if own := pprof.Lookup("threadcreate").Count(); len(lists) > own {
			t.Fatalf("there are %d threads, of which Go started %d", len(lists), own)
		}
		for _, list := range lists {
			if finished && list != want {
				t.Fatalf("a thread may use CPUs %s, where all could use %s", list, want)
			}
		}
	}
}
