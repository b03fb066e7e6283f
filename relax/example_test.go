package relax_test

import (
	"fmt"

	"github.com/settle/settle/relax"
)

// A filter that keeps a quarter of its input belongs at its source. Plain
// springs leave it a fifth of the way to the sink.
func Example() {
	const source, filter, sink = 0, 1, 2
	bodies := []relax.Body{source: {Pinned: true}, filter: {}, sink: {Pinned: true}}
	bodies[sink].At.Vec[0] = 100
	springs := []relax.Spring{{A: source, B: filter, Rate: 4e6}, {A: filter, B: sink, Rate: 1e6}}

	fmt.Printf("springs: %.0f ms from the source\n", relax.Springs(bodies, springs)[filter][0])
	fmt.Printf("placed: %.0f ms from the source\n", relax.Place(bodies, springs)[filter][0])
	// Output:
	// springs: 20 ms from the source
	// placed: 0 ms from the source
}
