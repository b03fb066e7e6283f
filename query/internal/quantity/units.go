package quantity

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	prefixes = map[string]float64{
		"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15,
		"kilo": 1e3, "mega": 1e6, "giga": 1e9, "tera": 1e12,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
	}
	secondsPer = map[string]float64{
		"ps": 1, "/s": 1, "/sec": 1, "/second": 1, "/min": 60, "/minute": 60, "/h": 3600, "/hour": 3600,
	}
	partsOfCore = map[string]float64{
		"core": 1, "cores": 1, "cpu": 1, "cpus": 1, "vcpu": 1, "vcpus": 1, "m": 1e3, "millicores": 1e3,
	}
	nanoseconds = map[string]float64{
		"ns": 1, "nanoseconds": 1,
		"us": 1e3, "µs": 1e3, "μs": 1e3, "usec": 1e3, "microseconds": 1e3,
		"ms": 1e6, "msec": 1e6, "millisecond": 1e6, "milliseconds": 1e6,
		"s": 1e9, "sec": 1e9, "second": 1e9, "seconds": 1e9,
	}

	// dataUnit splits a unit into its prefix, its word for bits or bytes, and its time.
	dataUnit = regexp.MustCompile(`(?i)^(kilo|mega|giga|tera|[kmgtp]i?|)(bytes?|bits?|b|)(ps|/[a-z]+|)$`)
	// storage matches the resources for which a thousandth makes no sense.
	storage = regexp.MustCompile(`mem|disk|storage|hugepages|^v?ram$`)
)

// Bytes reads a size.
func Bytes(s string) (float64, error) { return parse(s, toBytes) }

func toBytes(number float64, unit string) (float64, error) {
	parts := dataUnit.FindStringSubmatch(unit)
	if parts == nil || parts[3] != "" {
		return 0, unknownUnit(unit, "B, kB, MB, GB, TB, KiB, MiB, GiB or TiB")
	}
	prefix, word := parts[1], parts[2]
	switch {
	case unit == "m":
		return 0, errors.New("m means thousandths of a byte to Kubernetes and megabytes to others; write MB or MiB")
	case isBits(word), word == "b" && len(prefix) == 1 && hasCapital(prefix):
		return 0, fmt.Errorf("%s means bits, but a size is in bytes; write %sB", unit, prefix)
	}
	return number * prefixes[strings.ToLower(prefix)], nil
}

// Rate reads a data rate, and returns bytes per second.
func Rate(s string) (float64, error) { return parse(s, toRate) }

func toRate(number float64, unit string) (float64, error) {
	const examples = "B/s, kB/s, MB/s, GB/s or MiB/s for bytes, or kbit/s, Mbit/s or Gbit/s for bits"
	parts := dataUnit.FindStringSubmatch(unit)
	if parts == nil || parts[2] == "" {
		return 0, unknownUnit(unit, examples)
	}
	prefix, word, per := parts[1], parts[2], parts[3]
	seconds := secondsPer[strings.ToLower(per)]
	switch {
	case per == "":
		return 0, fmt.Errorf("a rate needs a time; write %s/s", unit)
	case seconds == 0:
		return 0, unknownUnit(unit, examples)
	// Those who write all in one case do not mean the case of the b.
	case word == "b" && per != "ps" && !hasCapital(prefix), word == "B" && per == "PS":
		prefix = strings.Replace(strings.ToUpper(prefix), "I", "i", 1)
		return 0, fmt.Errorf("%s may mean bits or bytes; write %sB/s or %sbit/s", unit, prefix, prefix)
	case word == "b", isBits(word):
		seconds *= 8
	}
	return number * prefixes[strings.ToLower(prefix)] / seconds, nil
}

func isBits(word string) bool  { return strings.HasPrefix(strings.ToLower(word), "bit") }
func hasCapital(s string) bool { return s != strings.ToLower(s) }

// Resource reads an amount of the named resource.
func Resource(name, s string) (float64, error) {
	return parse(s, func(number float64, unit string) (float64, error) {
		switch {
		case name == "cpu":
			return toCores(number, unit)
		case name == "memory":
			return toBytes(number, unit)
		case name == "net_in", name == "net_out":
			return toRate(number, unit)
		case unit == "m" && !storage.MatchString(name):
			return number / 1e3, nil
		case strings.Contains(unit, "/"), strings.HasSuffix(strings.ToLower(unit), "ps"):
			return toRate(number, unit)
		}
		return toBytes(number, unit)
	})
}

func toCores(number float64, unit string) (float64, error) {
	parts, known := partsOfCore[strings.ToLower(unit)]
	switch {
	case unit == "M":
		return 0, errors.New("a capital M means millions to Kubernetes; write m for thousandths of a core")
	case !known:
		return 0, unknownUnit(unit, "cores, such as 2.5, or thousandths of one, such as 500m")
	}
	return number / parts, nil
}

// TimeUnit returns the milliseconds in a unit of time.
func TimeUnit(unit string) (ms float64, known bool) {
	ns, known := nanoseconds[strings.ToLower(unit)]
	return ns / 1e6, known
}

// Milliseconds reads a time. A bare number counts in units of bareMs.
func Milliseconds(s string, bareMs float64) (float64, error) {
	factor := bareMs
	number, err := parse(s, func(number float64, unit string) (float64, error) {
		var known bool
		if factor, known = TimeUnit(unit); !known {
			return 0, unknownUnit(unit, "ms, s or us")
		}
		return number, nil
	})
	if err == nil && number*factor > MaxMs {
		return 0, fmt.Errorf("%g ms is more than an hour; check the unit", number*factor)
	}
	return number * factor, err
}

// MaxMs keeps a timestamp or a number in the wrong unit from passing as an RTT.
const MaxMs = 3.6e6
