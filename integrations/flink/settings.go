// Package flink holds the Go side of settle's adapter for Apache Flink, which is
// itself in Java, under this folder.
package flink

import (
	"fmt"
	"strings"
)

const (
	// amount is more than any number of slots. A slot takes 1 of each resource that it asks for.
	amount = "1000000"
	// spreads is the number of different spreads over nodes that one job can have.
	spreads = 4
)

// TaskManagerSettings returns the Flink settings by which a TaskManager names its node.
// They declare external resources, which need no driver: one that only this node has,
// and a few that all have, for vertices that run on several nodes.
func TaskManagerSettings(node string) map[string]string {
	resources := []string{"settle_node_" + escape(node)}
	for i := range spreads {
		resources = append(resources, fmt.Sprint("settle_spread_", i+1))
	}
	settings := map[string]string{"external-resources": strings.Join(resources, ";")}
	for _, name := range resources {
		settings["external-resource."+name+".amount"] = amount
	}
	return settings
}

// escape writes each byte that Flink's keys and lists may not hold as _ and two hex digits.
func escape(name string) string {
	var escaped strings.Builder
	for _, b := range []byte(name) {
		if b == '-' || ('0' <= b && b <= '9') || ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z') {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "_%02x", b)
		}
	}
	return escaped.String()
}
