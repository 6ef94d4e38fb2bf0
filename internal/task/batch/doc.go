// Package batch runs one workflow with many sets of arguments, on any number of
// servers, and goes on after a crash where it was.
//
// A batch's items are rows of the database. For each server the batch has a lane:
// a River job that claims items, keeps the server's queue just full and records
// the outcomes. A lane holds a short lease; any process that tends the batch
// replaces a lane whose lease has run out, and the new one adopts its items.
//
// The lease decides only who works. That nothing runs twice rests on the ledger
// of package run, in which each attempt at an item has a job id of its own, and on
// an item getting a new attempt only when the last one's run has ended.
package batch
