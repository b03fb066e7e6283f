package api

// Token lets whoever has its secret use an agent's API.
type Token struct {
	// Name stands for the token in the history.
	Name   string
	Role   Role
	Secret string
}

// Role says what a token may do. Each includes those before it.
type Role string

// The roles.
const (
	RoleRead   Role = "read"   // reads and dry runs
	RoleEngine Role = "engine" // what an engine reports, and writes to queries that name an engine
	RoleAdmin  Role = "admin"  // everything
)
