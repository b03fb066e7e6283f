// Package allocbench holds the benchmarks of `make bench-allocation`.
package allocbench
