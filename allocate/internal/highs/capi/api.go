// Package capi binds the part of HiGHS's C API that settle uses. It loads the
// library at run time, so that building needs neither HiGHS nor a C compiler.
package capi

import "unsafe"

// API is a loaded HiGHS library.
type API struct {
	version   func() string
	sizeofInt func(h uintptr) int32
	create    func() uintptr
	destroy   func(h uintptr)
	run       func(h uintptr) int32

	setBool   func(h uintptr, option string, value int32) int32
	setInt    func(h uintptr, option string, value int32) int32
	setDouble func(h uintptr, option string, value float64) int32
	setString func(h uintptr, option, value string) int32

	addCols        func(h uintptr, n int32, cost, lower, upper []float64, nonzeros int32, start, index []int32, value []float64) int32
	addRows        func(h uintptr, n int32, lower, upper []float64, nonzeros int32, start, index []int32, value []float64) int32
	setOffset      func(h uintptr, offset float64) int32
	setIntegrality func(h uintptr, from, to int32, kinds []int32) int32
	setBounds      func(h uintptr, n int32, columns []int32, lower, upper []float64) int32
	setBasis       func(h uintptr, columns, rows []int32) int32
	clearSolver    func(h uintptr) int32

	status     func(h uintptr) int32
	objective  func(h uintptr) float64
	solution   func(h uintptr, values, reducedCosts, activities, duals []float64) int32
	basis      func(h uintptr, columns, rows []int32) int32
	intInfo    func(h uintptr, name string, value *int32) int32
	doubleInfo func(h uintptr, name string, value *float64) int32

	setCallback   func(h, callback, data uintptr) int32
	startCallback func(h uintptr, kind int32) int32
	callbackItem  func(out unsafe.Pointer, name string) *float64
	callback      uintptr
}

// Version returns the library's version, such as "1.15.1".
func (a *API) Version() string { return a.version() }
