package cli

import (
	"crypto/rand"
	"encoding/base64"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/memberlist"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Secrets have variables and files but no flags, which any user could read in ps.
const (
	keyVariable   = "SETTLE_KEY"
	tokenVariable = "SETTLE_TOKEN"
)

const (
	// keyBytes selects AES-256.
	keyBytes = 32
	// maxTextBytes stops a wrong path, such as a device, from filling memory.
	maxTextBytes = 4 << 20
)

func newKeygen() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new gossip key, which also makes a good token",
		Example: "  (umask 077; settle keygen > gossip.key)",
		Args:    takes(0, 0),
	}
	out := addOutput(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		key := make([]byte, keyBytes)
		_, _ = rand.Read(key) // never fails
		text := base64.StdEncoding.EncodeToString(key)
		return out.line(map[string]string{"key": text}, "%s", text)
	}
	return cmd
}

// readText reads a small file in UTF-8 or, after a byte-order mark, UTF-16. It evens
// out line ends, and the no-break spaces of text that was pasted from a page.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", badInput(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTextBytes+1))
	if len(data) > maxTextBytes {
		return "", badInputf("%s is over %d MiB: is it the right file?", path, maxTextBytes>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(data)), badInput(err)
}

// readSecret returns the text of the file at path or, without a path, of the
// variable, and a name for its source.
func readSecret(path, variable string) (text, source string, err error) {
	if path == "" {
		return os.Getenv(variable), variable, nil
	}
	text, err = readText(path)
	return text, path, err
}

// readToken returns the API's token, or nothing if none is given.
func readToken(path string) (string, error) {
	text, source, err := readSecret(path, tokenVariable)
	token := strings.TrimSpace(text)
	switch {
	case err != nil:
		return "", err
	case token == "" && path != "":
		return "", badInputf("%s is empty: write a token there, such as one from 'settle keygen'", path)
	case !isToken(token):
		return "", badInputf("%s: a token is one word of printable ASCII, with nothing around it", source)
	}
	return token, nil
}

func isToken(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' })
}

// readKeys returns the gossip keys, the sending one first. No error quotes a key.
func readKeys(path string) ([][]byte, error) {
	text, source, err := readSecret(path, keyVariable)
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
			key, err := base64.StdEncoding.DecodeString(word)
			if err != nil || memberlist.ValidateKey(key) != nil {
				return nil, badInputf("%s:%d: a key is 16, 24 or 32 bytes in base64; 'settle keygen' makes one", source, i+1)
			}
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 && path != "" {
		return nil, badInputf("%s holds no key; 'settle keygen' makes one", path)
	}
	return keys, nil
}
