//go:build nohighs || !(linux || darwin)

package capi

import "errors"

// Supported reports whether this build can load HiGHS.
const Supported = false

// Load fails, since a static binary cannot open libraries.
func Load(string) (*API, error) {
	return nil, errors.New("this build of settle cannot load libraries")
}
