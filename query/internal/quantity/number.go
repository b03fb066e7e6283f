// Package quantity reads numbers with units as people type them. Every result
// is finite and at least 0, and whatever has two readings is refused.
package quantity

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/settle/settle/internal/fault"
)

// Max keeps sums of quantities below 1e20, which solvers take for infinity.
const Max = 1e18

// ErrComma marks a number such as 1,234, whose comma has two readings.
var ErrComma = errors.New("its comma may mark decimals or thousands")

var (
	numeral      = regexp.MustCompile(`^[-+\x{2212}]?[.,]?\d(?:[\d.,_'\x{2019}\pZ]*\d)?\.?(?:[eE][-+]?\d+)?`)
	spacedGroups = regexp.MustCompile(`^\d{1,3}(?:['\x{2019}\pZ]\d{3})+(?:[.,]\d+)?$`)
	commaGroups  = regexp.MustCompile(`^[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$`)
	pointGroups  = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})$`)
	nonFinite    = regexp.MustCompile(`(?i)^[-+]?\.?(?:inf|infinity|nan|∞)$`)
)

// A scale converts a number in the given unit, which is never empty.
type scale func(number float64, unit string) (float64, error)

func parse(s string, convert scale) (float64, error) {
	s = strings.TrimSpace(s)
	value, unit, err := split(s)
	if err == nil && unit != "" {
		value, err = convert(value, unit)
	}
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s: %w", fault.Quote(s), err)
	case value < 0:
		return 0, fmt.Errorf("%s is negative; give 0 or more", fault.Quote(s))
	case value > Max:
		return 0, fmt.Errorf("%s is above the limit of %g; check its unit", fault.Quote(s), Max)
	}
	return math.Abs(value), nil // no negative zero
}

// split separates a number from its unit.
func split(s string) (value float64, unit string, err error) {
	if value, ok := Plain(s); ok {
		return value, "", nil
	}
	written := numeral.FindString(s)
	switch {
	case nonFinite.MatchString(s):
		return 0, "", errors.New("not finite; give a finite number")
	case written == "":
		return 0, "", errors.New("not a number; write digits, such as 2.5")
	}
	digits := strings.TrimLeft(written, "+-\u2212")
	negative := digits != written && written[0] != '+'
	if digits, err = ungroup(digits); err != nil {
		return 0, "", err
	}
	// A number out of range comes back infinite, and is then above the limit.
	if value, err = strconv.ParseFloat(digits, 64); errors.Is(err, strconv.ErrSyntax) {
		return 0, "", errors.New("not a number; write it without separators, such as 1234.5")
	}
	if negative {
		value = -value
	}
	return value, strings.Join(strings.Fields(s[len(written):]), ""), nil
}

// Plain reads a short number of digits and at most one point. Most numbers are such,
// and the general way would take most of the time to read a table.
func Plain(s string) (value float64, ok bool) {
	// Up to here the digits and the divisor are exact, so the quotient is rounded once.
	const longest = 15
	if len(s) > longest || s == "" || s == "." {
		return 0, false
	}
	digits, decimals := int64(0), -1
	for i := range len(s) {
		switch c := s[i]; {
		case c >= '0' && c <= '9':
			digits = 10*digits + int64(c-'0')
		case c == '.' && decimals < 0:
			decimals = len(s) - i - 1
		default:
			return 0, false
		}
	}
	return float64(digits) / math.Pow10(max(decimals, 0)), true
}

// ungroup drops thousands separators and turns a decimal comma into a point.
func ungroup(digits string) (string, error) {
	digits = strings.ReplaceAll(digits, "_", "")
	bare := strings.ReplaceAll(digits, ",", "")
	decimal := strings.Replace(digits, ",", ".", 1)
	switch {
	case spacedGroups.MatchString(digits):
		return strings.Map(keepDigits, decimal), nil
	case commaGroups.MatchString(digits):
		if len(digits) == len(bare)+1 && !strings.Contains(digits, ".") {
			return "", fmt.Errorf("%w; write %s or %s", ErrComma, decimal, bare)
		}
		return bare, nil
	case pointGroups.MatchString(digits):
		return strings.Replace(strings.ReplaceAll(digits, ".", ""), ",", ".", 1), nil
	}
	return decimal, nil
}

func keepDigits(r rune) rune {
	if r == '.' || unicode.IsDigit(r) {
		return r
	}
	return -1
}

func unknownUnit(unit, examples string) error {
	return fmt.Errorf("unknown unit %s; use %s", fault.Quote(unit), examples)
}

// Number reads a number that has no unit.
func Number(s string) (float64, error) {
	return parse(s, func(_ float64, unit string) (float64, error) {
		return 0, unknownUnit(unit, "a plain number")
	})
}

// Price reads the price of a GB, which may say so.
func Price(s string) (float64, error) {
	return parse(s, func(number float64, unit string) (float64, error) {
		if unit != "/GB" {
			return 0, unknownUnit(unit, "a plain number, the price of a GB, such as 0.09")
		}
		return number, nil
	})
}

// Count reads a whole number.
func Count(s string) (float64, error) {
	n, err := Number(s)
	if err == nil && n != math.Trunc(n) {
		return 0, fmt.Errorf("%s is not a whole number", fault.Quote(s))
	}
	return n, err
}

// Rank reads a whole number that may be negative.
func Rank(s string) (float64, error) {
	const limit = 1e9 // fits an int on any machine
	digits, negative := strings.CutPrefix(strings.TrimSpace(s), "-")
	n, err := Count(digits)
	switch {
	case n > limit:
		return 0, fmt.Errorf("%s is out of range; give a whole number from %.0f to %.0f", fault.Quote(s), -limit, limit)
	case negative:
		n = -n
	}
	return n, err
}

// Ratio reads a number or a percentage.
func Ratio(s string) (float64, error) {
	return parse(s, func(number float64, unit string) (float64, error) {
		if unit != "%" {
			return 0, unknownUnit(unit, "a plain number or a percentage")
		}
		return number / 100, nil
	})
}

// Fraction reads a [Ratio] of at most 1.
func Fraction(s string) (float64, error) {
	f, err := Ratio(s)
	if f > 1 {
		return 0, fmt.Errorf("%s is more than the whole; give a fraction from 0 to 1, such as 0.3 or 30%%", fault.Quote(s))
	}
	return f, err
}
