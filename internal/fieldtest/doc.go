// Package fieldtest tests real agent processes on Linux: across network namespaces,
// under CPU load, through kill -9 and on a full disk. Its tests skip unless
// SETTLE_FIELD holds the absolute path of a settle binary.
package fieldtest
