// Package lp solves small linear programs. [Simplex] takes equations, [Program] puts
// inequalities to it, and [Transport] solves the transportation problem by shortest paths.
package lp
