//go:build !(cgo && unix && !purego && !noasm && !boostvi_nonetlib)

package cblas

import (
	"fmt"
	"os"
)

func open() (*library, error) {
	const reason = "this build has no netlib, which needs cgo, a Unix system and none of the tags purego, noasm and boostvi_nonetlib"
	if path := os.Getenv(envLibrary); path != "" && path != "off" {
		return nil, fmt.Errorf("cblas: %s=%s: %s", envLibrary, path, reason)
	}
	return nil, fmt.Errorf("%w: %s", ErrUnavailable, reason)
}
