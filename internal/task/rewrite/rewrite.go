// Package rewrite reads plain requests without a language model. [Classify] says
// what a query asks for, and [Read] turns a request into edit operations and
// answers, by a small grammar over the graph's own names.
package rewrite

// Codes of the faults that [Read] ends in.
const (
	// NotUnderstood: the request is beyond the grammar. A model may do better.
	NotUnderstood = "NOT_UNDERSTOOD"
	// Refused: the request was understood, but is impossible or could mean two things.
	Refused = "EDIT_REFUSED"
)

const maxRequest = 8000 // bytes
