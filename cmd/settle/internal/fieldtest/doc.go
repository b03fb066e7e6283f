// Package fieldtest tests real agent processes on Linux: across network namespaces,
// under CPU load, through kill -9, on a full disk and beside Apache Flink. Its tests
// skip unless SETTLE_FIELD holds the absolute path of a settle binary, and those of
// Flink unless SETTLE_FLINK_HOME holds its folder. SETTLE_FLINK_LOGS may name a folder
// that keeps Flink's logs.
package fieldtest
