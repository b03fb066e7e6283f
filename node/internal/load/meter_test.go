package load

import (
	"testing"
	"time"

	"github.com/settle/settle/query"
)

func TestMeter(t *testing.T) {
	var m Meter
	now := time.Now()
	observe := func(seconds int, used, pressure float64) float64 {
		for range seconds {
			now = now.Add(time.Second)
			m.Observe(Sample{Used: query.Resources{query.CPU: used}, Own: query.Resources{query.CPU: 0.25}, CPUPressure: pressure}, now)
		}
		load, _ := m.Load(now)
		return load[query.CPU]
	}
	if load := observe(1, 0.5, 0); load != 0.25 {
		t.Errorf("the first sample gives %v, want use less own work", load)
	}
	if load := observe(2, 1, 0); load > 0.35 || m.Saturated(query.CPU, now) {
		t.Errorf("a burst gives %v, or saturation", load)
	}
	if observe(11, 0.7, 0.8); !m.Saturated(query.CPU, now) {
		t.Error("lasting pressure is no saturation")
	}
	m.Report(query.Resources{query.CPU: 0.1}, now.Add(time.Minute))
	if load := observe(59, 1, 0); load != 0.1 || m.Saturated(query.CPU, now) {
		t.Errorf("under a report the load is %v, or saturated", load)
	}
	if load := observe(1, 1, 0); load < 0.74 {
		t.Errorf("after the report the load is %v", load)
	}
}
