// Package configs holds the sample files, so that the binary can use them from any
// folder.
package configs

import "embed"

// Samples holds cluster.yaml, its latency table, and queries/*.yaml, which all fit
// on that cluster together.
//
//go:embed cluster.yaml rtt.csv queries/*.yaml
var Samples embed.FS
