package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// Kinds is a set of [Item.Kind] values.
type Kinds []int

func (k Kinds) String() string {
	texts := make([]string, len(k))
	for i, kind := range k {
		texts[i] = strconv.Itoa(kind)
	}
	return strings.Join(texts, ",")
}

// NoKind is the kind of a lane that has none of the batch's models loaded.
const NoKind = -1

// A Lane is one batch's work on one server.
type Lane struct {
	Batch   int64
	Server  string
	Term    int           // counts the leases given; only the latest can be renewed
	Worker  string        // the process that renewed it, or ""
	Silent  time.Duration // since the lease was renewed, by the database's clock
	Kind    int           // what the server has loaded
	Refuses Kinds         // those whose nodes or models it lacks
	Trouble string        // why the server cannot be used just now, or ""
}

// now is the database's time in milliseconds, on which machines need not agree.
func (s *Store) now() string {
	if s.Pool != nil {
		return "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"
	}
	return "CAST(unixepoch('subsec') * 1000 AS BIGINT)"
}

// Lanes returns a batch's lanes.
func (s *Store) Lanes(ctx context.Context, batch int64) ([]*Lane, error) {
	return Select(ctx, s, func(row *sql.Rows) (*Lane, error) {
		lane := Lane{Batch: batch}
		var refuses string
		if err := row.Scan(&lane.Server, &lane.Term, &lane.Worker, &lane.Silent, &lane.Kind, &refuses, &lane.Trouble); err != nil {
			return nil, err
		}
		lane.Silent *= time.Millisecond
		return &lane, json.Unmarshal([]byte("["+refuses+"]"), &lane.Refuses)
	}, "SELECT server, term, worker, "+s.now()+" - renewed, kind, refuses, trouble FROM batch_lane WHERE batch = $1 ORDER BY server", batch)
}

// RenewLane renews the lease and stores what the lane knows of its server. It
// returns false, and stores nothing, if the lane's term is over. Without a Worker
// it gives the lease up.
func (s *Store) RenewLane(ctx context.Context, lane Lane) (bool, error) {
	renewed := s.now()
	if lane.Worker == "" {
		renewed = "0"
	}
	return s.changed(ctx, "UPDATE batch_lane SET renewed = "+renewed+", worker = $1, kind = $2, refuses = $3, trouble = $4 WHERE batch = $5 AND server = $6 AND term = $7",
		lane.Worker, lane.Kind, lane.Refuses.String(), lane.Trouble, lane.Batch, lane.Server, lane.Term)
}

// NextTerm ends lane.Term and begins the following one, unless someone else has.
func (s *Store) NextTerm(ctx context.Context, lane *Lane) (bool, error) {
	return s.changed(ctx, "UPDATE batch_lane SET term = term + 1, worker = '', renewed = "+s.now()+" WHERE batch = $1 AND server = $2 AND term = $3",
		lane.Batch, lane.Server, lane.Term)
}
