package store_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"comfysmith/internal/backend/store"
	"comfysmith/internal/backend/store/storetest"
	"comfysmith/internal/base/fault"
)

func TestVersionsAreKeptBySession(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		table := s.Versions()
		var last *store.Version
		for _, session := range []string{"a", "b", "a"} {
			last = &store.Version{SessionID: session, Prompt: `{"seed":18446744073709551615}`}
			if err := table.Add(t.Context(), last); err != nil {
				t.Fatal(err)
			}
		}
		last.Editor = `{"nodes":[]}`
		if err := table.SetEditor(t.Context(), last.ID, last.Editor); err != nil {
			t.Fatal(err)
		}
		if got := must(table.Get(t.Context(), last.ID)); *got != *last {
			t.Errorf("got %+v, want %+v", got, last)
		}
		if listed := must(table.List(t.Context(), "a", 9)); len(listed) != 2 || listed[0].ID != last.ID || len(must(table.List(t.Context(), "", 9))) != 3 {
			t.Errorf("session a has %+v", listed)
		}
		if _, err := table.Get(t.Context(), 99); !fault.Has(err, fault.NotFound) || !fault.Has(table.SetEditor(t.Context(), 99, "{}"), fault.NotFound) {
			t.Errorf("an unknown id gives %v", err)
		}
	})
}

func TestCopilotsDatabaseStaysReadable(t *testing.T) {
	for name, extraColumn := range map[string]string{"current": "workflow_data_ui TEXT,", "first": ""} {
		path := filepath.Join(t.TempDir(), "workflow_debug.db")
		db := must(sql.Open("sqlite", path))
		must(db.Exec(`CREATE TABLE workflow_version (id INTEGER NOT NULL, session_id VARCHAR(255) NOT NULL, workflow_data TEXT NOT NULL, ` +
			extraColumn + ` attributes TEXT, created_at DATETIME, PRIMARY KEY (id));
			INSERT INTO workflow_version (id, session_id, workflow_data, created_at) VALUES (7, 's', '{}', '2025-08-01 10:20:30.123456')`))
		table := must(store.OpenVersions(t.Context(), path))
		if got, want := must(table.Get(t.Context(), 7)), (store.Version{ID: 7, SessionID: "s", Prompt: "{}", CreatedAt: "2025-08-01T10:20:30.123456"}); *got != want {
			t.Errorf("%s: got %+v", name, got)
		}
		added := &store.Version{SessionID: "s", Prompt: "{}", Editor: "{}"}
		var tables int
		if err := table.Add(t.Context(), added); err != nil || added.ID != 8 {
			t.Errorf("%s: added %+v, %v", name, added, err)
		}
		if err := db.QueryRow("SELECT count(*) FROM sqlite_master WHERE type = 'table'").Scan(&tables); err != nil || tables != 1 {
			t.Errorf("%s: %d tables, %v", name, tables, err)
		}
		table.Close()
		db.Close()
	}
}
