package store

import (
	"context"
	"database/sql"
	"fmt"
)

// The states of an item that has no outcome yet. Those of outcomes belong to package batch.
const (
	ItemPending = "pending"
	ItemActive  = "active" // a server's lane has it
)

// An Item is one row of a batch. The formats of Input and Result belong to package batch.
type Item struct {
	Batch    int64
	Number   int // from 1
	Kind     int // items of one kind load the same models and suit the same servers
	State    string
	Server   string
	Attempt  int // each has at most one run
	Setbacks int // attempts that ended through no fault of the item
	Input    string
	Result   string
}

const itemColumns = "batch, number, kind, state, server, attempt, setbacks, input, result"

func scanItem(row *sql.Rows) (*Item, error) {
	var i Item
	return &i, row.Scan(&i.Batch, &i.Number, &i.Kind, &i.State, &i.Server, &i.Attempt, &i.Setbacks, &i.Input, &i.Result)
}

// ClaimItem makes the oldest pending item of a kind active on a server, and
// returns it, or nil if there is none.
func (s *Store) ClaimItem(ctx context.Context, batch int64, kind int, server string) (*Item, error) {
	skipLocked := ""
	if s.Pool != nil {
		skipLocked = " FOR UPDATE SKIP LOCKED"
	}
	claimed, err := Select(ctx, s, scanItem, `UPDATE batch_item SET state = $1, server = $2 WHERE batch = $3 AND number =
		(SELECT number FROM batch_item WHERE batch = $3 AND state = $4 AND kind = $5 ORDER BY number LIMIT 1`+skipLocked+`)
		RETURNING `+itemColumns, ItemActive, server, batch, ItemPending, kind)
	if err != nil || len(claimed) == 0 {
		return nil, err
	}
	return claimed[0], nil
}

// OldestPending returns the oldest pending item that is of none of these kinds, or nil.
func (s *Store) OldestPending(ctx context.Context, batch int64, except Kinds) (*Item, error) {
	query := "SELECT " + itemColumns + " FROM batch_item WHERE batch = $1 AND state = $2"
	if len(except) > 0 {
		query += " AND kind NOT IN (" + except.String() + ")"
	}
	found, err := Select(ctx, s, scanItem, query+" ORDER BY number LIMIT 1", batch, ItemPending)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// UpdateItem stores next in place of was. It returns false, and stores nothing, if
// the item has moved on since it was read.
func (s *Store) UpdateItem(ctx context.Context, was, next *Item) (bool, error) {
	return s.changed(ctx, `UPDATE batch_item SET state = $1, server = $2, attempt = $3, setbacks = $4, result = $5
		WHERE batch = $6 AND number = $7 AND state = $8 AND server = $9 AND attempt = $10`,
		next.State, next.Server, next.Attempt, next.Setbacks, next.Result, was.Batch, was.Number, was.State, was.Server, was.Attempt)
}

// MoveItems gives every item in one state another. With again, each begins a new attempt.
func (s *Store) MoveItems(ctx context.Context, batch int64, from, to string, again bool) error {
	statement := "UPDATE batch_item SET state = $1"
	if again {
		statement += ", attempt = attempt + 1, setbacks = 0, result = ''"
	}
	_, err := s.changed(ctx, statement+" WHERE batch = $2 AND state = $3", to, batch, from)
	return err
}

// An ItemFilter selects a batch's items. Its other zero fields select everything.
type ItemFilter struct {
	Batch int64
	State string
	After int // the last number of the previous page
	Limit int
}

// Items returns the selected items in order.
func (s *Store) Items(ctx context.Context, filter ItemFilter) ([]*Item, error) {
	query, args := "SELECT "+itemColumns+" FROM batch_item WHERE batch = $1 AND number > $2", []any{filter.Batch, filter.After}
	if filter.State != "" {
		query, args = query+" AND state = $3", append(args, filter.State)
	}
	if query += " ORDER BY number"; filter.Limit > 0 {
		query += fmt.Sprintf(" LIMIT %d", filter.Limit)
	}
	return Select(ctx, s, scanItem, query, args...)
}

// HasOpenItems reports whether any item is pending or active.
func (s *Store) HasOpenItems(ctx context.Context, batch int64) (open bool, err error) {
	err = s.DB.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM batch_item WHERE batch = $1 AND state IN ($2, $3))",
		batch, ItemPending, ItemActive).Scan(&open)
	return open, err
}

// CountItems returns how many of a batch's items are in each state.
func (s *Store) CountItems(ctx context.Context, batch int64) (map[string]int, error) {
	counts := map[string]int{}
	_, err := Select(ctx, s, func(row *sql.Rows) (state string, err error) {
		var count int
		err = row.Scan(&state, &count)
		counts[state] = count
		return state, err
	}, "SELECT state, COUNT(*) FROM batch_item WHERE batch = $1 GROUP BY state", batch)
	return counts, err
}
