package api

// Error is the body of every answer with a 4xx or 5xx status.
type Error struct {
	// Status is the HTTP status. A dry run that finds no placement answers 409.
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }
