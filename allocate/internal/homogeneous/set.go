package homogeneous

import (
	"iter"
	"math/bits"
)

// mask is a set of whole operators, which are numbered first.
type mask uint64

func bit(i int) mask { return 1 << i }

// below returns the operators before i.
func below(i int) mask { return bit(i) - 1 }

func (m mask) has(i int) bool { return m&bit(i) != 0 }

func (m mask) first() int { return bits.TrailingZeros64(uint64(m)) }

func (m mask) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for m != 0 && yield(m.first()) {
			m &= m - 1
		}
	}
}

// set is a set of any operators. Its first word is the mask of the whole ones,
// and of the free ones that follow them.
type set [maxOperators / 64]mask

func (s *set) add(i int) { s[i>>6] |= bit(i & 63) }

func (s *set) has(i int) bool { return s[i>>6].has(i & 63) }

func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(w<<6 + word.first()) {
					return
				}
			}
		}
	}
}
