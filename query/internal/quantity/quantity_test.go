package quantity

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var readers = map[string]func(string) (float64, error){
	"number": Number, "count": Count, "fraction": Fraction, "rate": Rate,
	"time": func(s string) (float64, error) { return Milliseconds(s, 1) },
}

func read(kind, s string) (float64, error) {
	if reader, found := readers[kind]; found {
		return reader(s)
	}
	return Resource(kind, s)
}

func TestReads(t *testing.T) {
	for kind, cases := range map[string]map[string]float64{
		"number": {
			"010": 10, "+.5": 0.5, "1e3": 1000, "1.234": 1.234, "0,125": 0.125, "12,5": 12.5, "1,234,567": 1234567,
			"1,234.5": 1234.5, "1.234,5": 1234.5, "1\u00a0234,5": 1234.5, "1'000": 1000, "1_000": 1000, "-0": 0,
		},
		"fraction": {"30 %": 0.3, "1": 1},
		"cpu":      {"500m": 0.5, "2 Cores": 2},
		"memory":   {"4Gi": 4 << 30, "1 gib": 1 << 30, "1GIB": 1 << 30, "2gb": 2e9, "500M": 5e8, "1,5 GB": 1.5e9, "129e6": 129e6},
		"gpu":      {"500m": 0.5, "2k": 2000},
		"io":       {"8Mbit/s": 1e6},
		"rate": {
			"5MB/s": 5e6, "5 MB/S": 5e6, "8Mb/s": 1e6, "8Mbit/s": 1e6, "8MBIT/S": 1e6, "8Mbps": 1e6, "8kbps": 1e3,
			"8MBps": 8e6, "1KiB/s": 1024, "60 kB/min": 1000, "2 mbyte/s": 2e6, "7": 7,
		},
		"time": {"12 ms": 12, "0.5S": 500, "250µs": 0.25},
	} {
		for written, want := range cases {
			if got, err := read(kind, written); err != nil || got != want || math.Signbit(got) {
				t.Errorf("%s %q: got %v, %v; want %v", kind, written, got, err, want)
			}
		}
	}
}

func TestRefuses(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"number": {
			"1,234": "write 1.234 or 1234", "": "not a number", "1 2": "not a number", "1.2.3": "not a number", "0x10": "unknown unit",
			"-1": "negative", "\u22121": "negative", ".inf": "not finite", "NaN": "not finite", "1e999": "limit", "1e19": "limit",
		},
		"count":    {"2.5": "whole"},
		"fraction": {"30": "30%"},
		"cpu":      {"500M": "write m", "2GHz": "unknown unit"},
		"memory":   {"500m": "write MB or MiB", "8Gb": "write GB", "1Gbit": "bits", "1GB/s": "unknown unit"},
		"disk":     {"500m": "write MB or MiB"},
		"rate":     {"5mb/s": "MB/s or Mbit/s", "5MBPS": "bits or bytes", "5MB": "MB/s", "5M": "unknown unit", "5MB/week": "unknown unit"},
		"time":     {"3 days": "unknown unit", "1700000000": "hour"},
	} {
		for written, want := range cases {
			if got, err := read(kind, written); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %q: got %v, %v; want an error with %q", kind, written, got, err, want)
			}
		}
	}
}

func TestPlainRoundsAsTheStandardLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.StringMatching(`[0-9]{0,9}\.?[0-9]{0,9}\.?`).Draw(t, "s")
		want, err := strconv.ParseFloat(s, 64)
		if got, ok := Plain(s); ok && got != want || ok != (err == nil && len(s) <= 15) {
			t.Fatalf("got %v, %v; want %v, %v", got, ok, want, err)
		}
	})
}
