// Package storetest runs a test on both databases.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"comfysmith/internal/backend/store"
)

// PostgresURL returns the URL of an empty schema of the test's own in the database
// at COMFYSMITH_TEST_DATABASE_URL, and skips the test if that is not set.
func PostgresURL(t testing.TB) string {
	t.Helper()
	base := os.Getenv("COMFYSMITH_TEST_DATABASE_URL")
	if base == "" {
		t.Skip("needs PostgreSQL: set COMFYSMITH_TEST_DATABASE_URL")
	}
	address, err := url.Parse(base)
	if err != nil {
		t.Fatal(err)
	}
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, base)
	if err != nil {
		t.Fatal(err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	if _, err := conn.Exec(ctx, "CREATE SCHEMA "+schema); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, "DROP SCHEMA "+schema+" CASCADE"); err != nil {
			t.Error(err)
		}
	})
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// EachURL runs a subtest with each kind of database URL: SQLite's is empty.
func EachURL(t *testing.T, test func(t *testing.T, databaseURL string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "") })
	t.Run("postgres", func(t *testing.T) { test(t, PostgresURL(t)) })
}

// Each runs a subtest on an empty store of each kind.
func Each(t *testing.T, test func(*testing.T, *store.Store)) {
	EachURL(t, func(t *testing.T, databaseURL string) {
		s, err := store.Open(t.Context(), t.TempDir(), databaseURL)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Close() })
		test(t, s)
	})
}
