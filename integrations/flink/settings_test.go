package flink

import "testing"

// The adapter's SlotsTest reads the same name back.
func TestSettingsNameAnyNode(t *testing.T) {
	const resource = "settle_node_s_c3_a3o_5f1_2b_2eeu"
	settings := TaskManagerSettings("são_1+.eu")
	if got, want := settings["external-resources"], resource+";settle_spread_1;settle_spread_2;settle_spread_3;settle_spread_4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if settings["external-resource."+resource+".amount"] == "" || len(settings) != 6 {
		t.Errorf("each resource needs an amount: %v", settings)
	}
}
