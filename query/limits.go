package query

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/settle/settle/internal/fault"
)

// MaxQueryFileBytes is the size of the largest query file that an agent takes.
const MaxQueryFileBytes = 8 << 20

// The limits lie well above what users bring. They keep a wrong or hostile file
// from taking all of an agent's memory or time.
const (
	maxClusterFileBytes = 64 << 20
	maxTableBytes       = 256 << 20

	maxQueries    = 10_000 // in a file
	maxJoinInputs = 64     // the search for a join order holds a set of inputs in a word
	maxPeriods    = 366
	maxNodes      = 200_000
	maxEntries    = 100 // resources or labels in a mapping, and cost spaces
	maxNameBytes  = 253 // the longest host name
)

// queryLimits bound a query file. A parsed value takes a hundred times the bytes of a short
// one in the file, so its lines and commas count too.
type queryLimits struct{ bytes, items, operators int }

// An agent stores and gossips each query, so it takes smaller ones than can be planned from a file.
var (
	requestLimits = queryLimits{MaxQueryFileBytes, 1_000_000, 10_000}
	fileLimits    = queryLimits{32 << 20, 2_500_000, 200_000}
)

// opener opens a file of the host or of an [fs.FS].
type opener func(name string) (fs.File, error)

func openOnHost(name string) (fs.File, error) {
	return os.Open(name) //nolint:gosec // Reading the file that the user names is the job.
}

// read returns a file's text, but stops once there are more than limit bytes.
func (open opener) read(name string, limit int64) (string, error) {
	file, err := open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	var text strings.Builder
	if info, err := file.Stat(); err == nil {
		text.Grow(int(min(max(info.Size(), 0), limit+1))) // growing by steps would double the peak
	}
	_, err = io.Copy(&text, io.LimitReader(file, limit+1))
	return text.String(), withoutPath(err)
}

// withoutPath drops the name of the file, which a fault gives anyway.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

func withinSize(data string, limit int, faults *fault.List) bool {
	if len(data) > limit {
		faults.Addf(0, "", "the file is larger than the limit of %d MiB; shorten or split it", limit>>20)
	}
	return len(data) <= limit
}
