package query

import (
	"regexp"
	"strings"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query/internal/quantity"
)

// assignment matches up to the next comma that no digit follows, so that a comma
// in a number stays with it.
var assignment = regexp.MustCompile(`(?:[^,]|,\d)+`)

// ParseResources reads amounts such as "cpu=4,memory=8GiB".
func ParseResources(s string) (Resources, error) {
	var faults fault.List
	resources := Resources{}
	for _, part := range assignment.FindAllString(strings.TrimSpace(s), -1) {
		name, written, found := strings.Cut(part, "=")
		name = resourceName(strings.TrimSpace(name))
		amount, err := quantity.Resource(name, written)
		_, repeated := resources[name]
		switch {
		case !found || name == "":
			faults.Addf(0, "", "%s is not resource=amount; write it like cpu=4,memory=8GiB", fault.Quote(part))
		case repeated:
			faults.Addf(0, fault.Clip(name), "given twice; remove one")
		case err != nil:
			faults.Addf(0, fault.Clip(name), "%v", err)
		}
		resources[name] = amount
	}
	if err := inputError(&faults); err != nil {
		return nil, err
	}
	return resources, nil
}

// resourceName ignores letter case, and how the name of a port is joined.
func resourceName(written string) string {
	name := strings.ToLower(written)
	if port := strings.ReplaceAll(name, "-", "_"); port == NetIn || port == NetOut {
		return port
	}
	return name
}

// readByResource reads a mapping from resource names, which ignore letter case.
// An empty one gives nil.
func readByResource[T any](v tree.Value, read func(resource string, v tree.Value) T) map[string]T {
	if !v.AtMost(maxEntries, "resources") {
		return nil
	}
	entries := v.Entries(resourceName)
	if len(entries) == 0 {
		return nil
	}
	values := make(map[string]T, len(entries))
	for _, entry := range entries {
		values[entry.Key] = read(entry.Key, entry.Value)
	}
	return values
}

func readAmount(resource string, v tree.Value) float64 {
	return v.RequiredNumber(func(s string) (float64, error) { return quantity.Resource(resource, s) })
}

func readLabels(v tree.Value) map[string]string {
	if !v.AtMost(maxEntries, "labels") {
		return nil
	}
	entries := v.Entries(nil)
	if len(entries) == 0 {
		return nil
	}
	labels := make(map[string]string, len(entries))
	for _, entry := range entries {
		if !entry.Present() {
			entry.Failf(`missing; give the label a value, or ""`)
		}
		labels[entry.Key] = entry.Text()
	}
	return labels
}

// readPositiveCount reads a whole number from 1 to limit, and gives 0 without one.
func readPositiveCount(v tree.Value, limit int) int {
	n, given := v.Number(quantity.Count)
	if given && (n < 1 || n > float64(limit)) {
		v.Failf("%.0f is out of range; give 1 to the limit of %d, or leave it out", n, limit)
		return 0
	}
	return int(n)
}
