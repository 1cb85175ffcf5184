package kernels

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// Explain says, in a few lines for a person to read, which backend runs on this
// machine and why. It loads the BLAS, if there is one. The wording may change.
func Explain() string {
	var text strings.Builder
	line := func(topic, detail string) { fmt.Fprintf(&text, "%-10s %s\n", topic+":", detail) }
	line("Backend", Backend{}.Name())
	line("Why", reason())
	if _, err := Default(); err != nil {
		line("Error", err.Error())
	}
	var names []string
	for _, b := range Backends() {
		names = append(names, b.Name())
	}
	line("Available", strings.Join(names, ", "))
	for i, set := range instructionSets {
		if err := bases[1+i].err; err != nil && set.arch == runtime.GOARCH {
			line("Assembly", "no "+set.name+": "+err.Error())
		}
	}
	if _, err := loadNetlib(); err != nil {
		line("BLAS", "none: "+err.Error())
	} else {
		line("BLAS", netlibLibrary())
	}
	line("Processor", describeProcessor())
	line("Build", describeBuild())
	return text.String()
}

func reason() string {
	request := os.Getenv(kernelsVariable)
	switch {
	case automatic.err != nil:
		return kernelsVariable + " cannot be honoured"
	case request != "" && request != "auto":
		return kernelsVariable + " asks for it"
	}
	switch name := automatic.name(); {
	case thisProcessor.restricted():
		return "it is the fastest that GODEBUG leaves, which a BLAS would not honour"
	case name == "go":
		return "there is neither assembly nor a BLAS"
	case name == "go"+blasSuffix:
		return "there is no assembly, so all but the smallest matrix products go to the BLAS"
	case strings.HasSuffix(name, blasSuffix):
		return "the processor runs this assembly, and a tuned BLAS takes the largest products"
	}
	return "it has the widest vectors that this processor runs"
}

func describeProcessor() string {
	var features []string
	for _, f := range []cpuid.FeatureID{cpuid.AVX, cpuid.AVX2, cpuid.FMA3, cpuid.AVX512F, cpuid.ASIMD} {
		if cpuid.CPU.Has(f) {
			features = append(features, f.String())
		}
	}
	name := strings.TrimSpace(cpuid.CPU.BrandName)
	if name == "" {
		name = runtime.GOARCH
	}
	if len(features) == 0 {
		return name
	}
	return name + " (" + strings.Join(features, ", ") + ")"
}

func describeBuild() string {
	parts := []string{runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "CGO_ENABLED" || s.Key == "-tags" {
				parts = append(parts, s.Key+"="+s.Value)
			}
		}
	}
	return strings.Join(parts, " ")
}
