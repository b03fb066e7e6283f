package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/settle/settle/node"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

// parsed is a flag that checks its value as it is set, so that a fault can be
// traced to the flag, variable or line that gave it.
type parsed[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
}

func value[T any](target *T, kind string, parse func(string) (T, error)) pflag.Value {
	return parsed[T]{target, kind, parse}
}

func (p parsed[T]) Type() string { return p.kind }

// String gives the default that help shows; an empty collection has none.
func (p parsed[T]) String() string {
	if s := fmt.Sprint(*p.target); s != "[]" && s != "map[]" {
		return s
	}
	return ""
}

func (p parsed[T]) Set(s string) error {
	v, err := p.parse(strings.TrimSpace(s))
	if err == nil {
		*p.target = v
	}
	return err
}

// addChoice adds a flag that takes one of a few words, by default the first.
func addChoice(cmd *cobra.Command, target *string, name, usage string, options ...string) {
	*target = options[0]
	cmd.Flags().Var(value(target, strings.Join(options, "|"), func(s string) (string, error) {
		if s = strings.ToLower(s); !slices.Contains(options, s) {
			return "", fmt.Errorf("write one of %s", strings.Join(options, ", "))
		}
		return s, nil
	}), name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp)))
}

func parseName(s string) (string, error) { return s, query.ValidName(s) }

func parseSwitch(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("write true or false")
}

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number from 1 up")
	}
	return n, nil
}

func parseRegion(s string) (int, error) {
	if strings.EqualFold(s, "all") {
		return optimize.AllNodes, nil
	}
	n, err := parseCount(s)
	if err != nil {
		return 0, fmt.Errorf("%w, or all", err)
	}
	return n, nil
}

// parseRadius reads an [optimize.Request.ReuseRadiusMs], where 0 would not mean none.
func parseRadius(s string) (float64, error) {
	ms, err := parseAmount(strings.TrimSuffix(s, "ms"))
	if ms == 0 {
		ms = -1
	}
	return ms, err
}

func parseAmount(s string) (float64, error) {
	x, err := strconv.ParseFloat(s, 64)
	if err != nil || x < 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, errors.New("write a number from 0 up, such as 1.5")
	}
	return x, nil
}

// parsePart reads 0.15 or 15%.
func parsePart(s string) (float64, error) {
	digits, isPercent := strings.CutSuffix(s, "%")
	x, err := parseAmount(strings.TrimSpace(digits))
	if isPercent {
		x /= 100
	}
	if err != nil || x >= 1 {
		return 0, errors.New("write a part from 0 to below 1, such as 0.15 or 15%")
	}
	return x, nil
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	if err != nil || d < 0 {
		return 0, errors.New("write a time with its unit, such as 500ms, 30s or 2m")
	}
	return d, nil
}

func parseLimit(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err == nil && d == 0 {
		return 0, errors.New("write a time above 0, such as 10s")
	}
	return d, err
}

// addressOn returns a reader of HOST:PORT that fills in a missing port.
func addressOn(defaultPort string) func(string) (string, error) {
	return func(s string) (string, error) {
		host, port, err := net.SplitHostPort(s)
		if _, ipErr := netip.ParseAddr(strings.Trim(s, "[]")); ipErr == nil || !strings.Contains(s, ":") && strings.Trim(s, "0123456789") != "" {
			host, port, err = strings.Trim(s, "[]"), defaultPort, nil
		}
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || strings.ContainsAny(host, "/ ,") {
			return "", fmt.Errorf("write HOST:PORT, such as 127.0.0.1:%s", defaultPort)
		}
		return net.JoinHostPort(host, port), nil
	}
}

func parseAdvertise(s string) (string, error) {
	address, err := addressOn(gossipPort)(s)
	if err != nil {
		return "", err
	}
	return address, node.CheckAdvertise(address)
}

func parseClusterID(s string) (string, error) { return s, node.CheckClusterID(s) }

// The kinds of flag that gather all that they are given.
const (
	addressesKind = "HOST:PORT,..."
	idsKind       = "ID,..."
	resourcesKind = "NAME=AMOUNT,..."
	labelsKind    = "KEY=VALUE,..."
)

func words(target *[]string, kind string, parse func(string) (string, error)) pflag.Value {
	return value(target, kind, func(s string) ([]string, error) {
		all := *target
		for word := range strings.FieldsSeq(strings.ReplaceAll(s, ",", " ")) {
			parsed, err := parse(word)
			if err != nil {
				return nil, err
			}
			all = append(all, parsed)
		}
		return all, nil
	})
}

// entries gathers a map, and refuses a key that is given twice.
func entries[M ~map[string]V, V comparable](target *M, kind string, parse func(string) (M, error)) pflag.Value {
	return value(target, kind, func(s string) (M, error) {
		more, err := parse(s)
		if err != nil {
			return nil, err
		}
		for key, v := range more {
			if old, given := (*target)[key]; given && old != v {
				return nil, fmt.Errorf("%s is given twice; keep one", key)
			}
		}
		all := M{}
		maps.Copy(all, *target)
		maps.Copy(all, more)
		return all, nil
	})
}

// parseLabels reads KEY=VALUE pairs. A comma that no pair follows is part of a value.
func parseLabels(s string) (map[string]string, error) {
	labels := map[string]string{}
	var last string
	for part := range strings.SplitSeq(s, ",") {
		key, text, isPair := strings.Cut(part, "=")
		switch key = strings.TrimSpace(key); {
		case isPair && key != "":
			labels[key], last = strings.TrimSpace(text), key
		case !isPair && last != "":
			labels[last] += "," + part
		default:
			return nil, errors.New("write KEY=VALUE, such as area=eu")
		}
	}
	return labels, nil
}
