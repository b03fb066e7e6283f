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
	carsPerMs = 10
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
	// owed holds the slow cars that no count has covered yet, by road.
	owed map[[8]byte]balance
	// latestMs holds the last few windows counted on each road.
	latestMs map[[8]byte][4]int64
}

type balance struct {
	cars   int
	plates uint64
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
	return &roads{owed: map[[8]byte]balance{}, latestMs: map[[8]byte][4]int64{}}
}

// read returns the cars that have passed since the last call.
func (r *roads) read() []worker.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	nowMs := time.Now().UnixMilli()
	if r.startMs == 0 {
		r.startMs = nowMs
	}
	var cars []worker.Event
	for ; !r.closed && r.books.cars < int(nowMs-r.startMs)*carsPerMs; r.books.cars++ {
		car := r.car(r.books.cars)
		if car.SpeedKmh < slowKmh {
			r.books.slow++
			r.enter(car.Road, 1, car.Plates)
		}
		cars = append(cars, car)
	}
	return cars
}

// car returns the nth car. Six in ten are slow, on every road.
func (r *roads) car(n int) worker.Event {
	road, round := n%roadCount, n/roadCount
	car := worker.Event{
		TimeMs:   r.startMs + int64(n/carsPerMs),
		Plates:   uint64(n) * uint64(n+1), // not linear, so that errors do not cancel
		Cars:     1,
		SpeedKmh: uint32(10 + (road+7*round)%10*12),
	}
	copy(car.Road[:], fmt.Sprintf("road%04d", road))
	return car
}

// write takes the counts of closed windows.
func (r *roads) write(counts []worker.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, count := range counts {
		r.books.counted += int(count.Cars)
		r.enter(count.Road, -int(count.Cars), -count.Plates)
		latest := r.latestMs[count.Road]
		if slices.Contains(latest[:], count.TimeMs) {
			r.books.repeats++
		}
		r.latestMs[count.Road] = [4]int64{count.TimeMs, latest[0], latest[1], latest[2]}
	}
}

func (r *roads) enter(road [8]byte, cars int, plates uint64) {
	b := balance{r.owed[road].cars + cars, r.owed[road].plates + plates}
	r.owed[road] = b
	if b == (balance{}) {
		delete(r.owed, road)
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
	r.books.unbalanced = len(r.owed)
	return r.books
}
