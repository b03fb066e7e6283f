package cli

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggest returns "; did you mean ...?" for a likely slip of the keyboard, or nothing.
func suggest(word string, known []string) string {
	best, least := "", 2+len(word)/4
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); edits < least {
			best, least = candidate, edits
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
