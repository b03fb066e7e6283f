package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/settle/settle/examples/nats/worker"
)

const (
	roadCount = 2000
	carsPerMs = 5
	// maxRead keeps a source that has fallen behind from starving its worker.
	maxRead = 10_000
	// slowKmh is the filter's limit in query.yaml.
	slowKmh = 80
)

// roads is the world outside the engine. It makes up cars for the source, takes
// counts from the sink, and keeps books on both.
type roads struct {
	mu      sync.Mutex
	startMs int64
	closed  bool
	books   books
	all     [roadCount]road
	byName  map[[8]byte]*road
}

type road struct {
	name [8]byte
	// cars and plates hold the slow cars that no count has covered yet.
	cars   int
	plates uint64
	// latestMs holds the last few windows counted.
	latestMs [4]int64
}

// books compares what went in with what came out.
type books struct {
	cars, slow, counted int
	// unbalanced is the number of roads whose counts do not match their slow cars.
	unbalanced int
	// repeats is the number of windows reported twice, as happens when a road's
	// events reach a node without its state.
	repeats int
}

func newRoads() *roads {
	r := &roads{byName: map[[8]byte]*road{}}
	for i := range r.all {
		r.all[i].name = [8]byte(fmt.Appendf(nil, "road%04d", i))
		r.byName[r.all[i].name] = &r.all[i]
	}
	return r
}

// read returns the cars that have passed since the last call.
func (r *roads) read() []worker.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	nowMs := time.Now().UnixMilli()
	if r.startMs == 0 {
		r.startMs = nowMs
	}
	due := int(nowMs-r.startMs)*carsPerMs - r.books.cars
	if r.closed || due <= 0 {
		return nil
	}
	cars := make([]worker.Event, min(due, maxRead))
	for i := range cars {
		cars[i] = r.pass(r.books.cars + i)
	}
	r.books.cars += len(cars)
	return cars
}

// pass returns the nth car. Six in ten are slow, on every road.
func (r *roads) pass(n int) worker.Event {
	i, round := n%roadCount, n/roadCount
	car := worker.Event{
		Road:     r.all[i].name,
		TimeMs:   r.startMs + int64(n/carsPerMs),
		Plates:   uint64(n) * uint64(n+1), // not linear, so that errors do not cancel
		Cars:     1,
		SpeedKmh: uint32(10 + (i+7*round)%10*12),
	}
	if car.SpeedKmh < slowKmh {
		r.books.slow++
		r.all[i].cars++
		r.all[i].plates += car.Plates
	}
	return car
}

// write takes the counts of closed windows.
func (r *roads) write(counts []worker.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, count := range counts {
		r.books.counted += int(count.Cars)
		road := r.byName[count.Road]
		road.cars -= int(count.Cars)
		road.plates -= count.Plates
		if slices.Contains(road.latestMs[:], count.TimeMs) {
			r.books.repeats++
		}
		copy(road.latestMs[1:], road.latestMs[:])
		road.latestMs[0] = count.TimeMs
	}
}

// close stops the cars.
func (r *roads) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

func (r *roads) audit() books {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.books
	for i := range r.all {
		if r.all[i].cars != 0 || r.all[i].plates != 0 {
			b.unbalanced++
		}
	}
	return b
}
