//go:build !nohighs && (linux || darwin)

package capi

import (
	"errors"
	"fmt"
	"sync"

	"github.com/ebitengine/purego"
)

// Supported reports whether this build can load HiGHS.
const Supported = true

// A process can make only a limited number of callbacks, and never frees one.
var callback = sync.OnceValue(func() uintptr { return purego.NewCallback(dispatch) })

// Load opens the HiGHS library at path.
func Load(path string) (*API, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	a := &API{callback: callback()}
	for _, f := range a.functions() {
		address, err := purego.Dlsym(handle, "Highs_"+f.name)
		if err != nil {
			return nil, fmt.Errorf("it lacks Highs_%s, so it is not HiGHS or is too old", f.name)
		}
		purego.RegisterFunc(f.pointer, address)
	}
	// The function ignores its instance, and making one would take longer than the load.
	if a.sizeofInt(0) != 4 {
		return nil, errors.New("it was built with 64-bit integers; use a build without HIGHSINT64")
	}
	return a, nil
}

type function struct {
	name    string
	pointer any
}

func (a *API) functions() []function {
	return []function{
		{"version", &a.version},
		{"getSizeofHighsInt", &a.sizeofInt},
		{"create", &a.create},
		{"destroy", &a.destroy},
		{"run", &a.run},
		{"setBoolOptionValue", &a.setBool},
		{"setIntOptionValue", &a.setInt},
		{"setDoubleOptionValue", &a.setDouble},
		{"setStringOptionValue", &a.setString},
		{"addCols", &a.addCols},
		{"addRows", &a.addRows},
		{"changeObjectiveOffset", &a.setOffset},
		{"changeColsIntegralityByRange", &a.setIntegrality},
		{"changeColsBoundsBySet", &a.setBounds},
		{"setBasis", &a.setBasis},
		{"clearSolver", &a.clearSolver},
		{"getModelStatus", &a.status},
		{"getObjectiveValue", &a.objective},
		{"getSolution", &a.solution},
		{"getBasis", &a.basis},
		{"getIntInfoValue", &a.intInfo},
		{"getDoubleInfoValue", &a.doubleInfo},
		{"setCallback", &a.setCallback},
		{"startCallback", &a.startCallback},
		{"getCallbackDataOutItem", &a.callbackItem},
	}
}
