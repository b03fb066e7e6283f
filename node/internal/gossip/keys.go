package gossip

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/memberlist"
)

func newKeyring(keys [][]byte) (*memberlist.Keyring, error) {
	if err := validateKeys(keys); err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return memberlist.NewKeyring(nil, nil)
	}
	return memberlist.NewKeyring(keys, keys[0])
}

func validateKeys(keys [][]byte) error {
	for i, key := range keys {
		if memberlist.ValidateKey(key) != nil {
			return fmt.Errorf("key %d has %d bytes, not 16, 24 or 32; make one with settle keygen", i+1, len(key))
		}
	}
	return nil
}

// SetKeys replaces the keys. To rotate without downtime, add the new key on every
// node, then put it first on every node, then drop the old one.
func (g *Gossip) SetKeys(keys [][]byte) error {
	if err := validateKeys(keys); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if (len(keys) == 0) != (len(g.keyring.GetKeys()) == 0) {
		return errors.New("encryption cannot be turned on or off while the agent runs; restart it")
	}
	if len(keys) == 0 {
		return nil
	}
	var faults []error
	for _, key := range keys {
		faults = append(faults, g.keyring.AddKey(bytes.Clone(key)))
	}
	for _, old := range slices.Clone(g.keyring.GetKeys()) {
		// RemoveKey edits the list that readers may hold; UseKey installs a fresh one.
		faults = append(faults, g.keyring.UseKey(bytes.Clone(keys[0])))
		if !slices.ContainsFunc(keys, func(key []byte) bool { return bytes.Equal(key, old) }) {
			faults = append(faults, g.keyring.RemoveKey(old))
		}
	}
	return errors.Join(faults...)
}
