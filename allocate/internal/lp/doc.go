// Package lp solves small linear programs: [Program] by the simplex method, for
// column generation, and [Transport] by shortest paths.
package lp
