// Package storetest runs a test on both databases.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"os/exec"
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
	execute := func(statement string) {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, base)
		if err == nil {
			defer conn.Close(ctx)
			_, err = conn.Exec(ctx, statement)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	schema := "test_" + strings.ToLower(rand.Text())
	execute("CREATE SCHEMA " + schema)
	t.Cleanup(func() { execute("DROP SCHEMA " + schema + " CASCADE") })
	query := address.Query()
	query.Set("search_path", schema)
	query.Set("application_name", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// Disrupt cuts every connection that was made with a test's URL. If
// COMFYSMITH_TEST_DATABASE_RESTART holds a shell command, that restarts the server instead.
func Disrupt(t testing.TB, databaseURL string) {
	t.Helper()
	if restart := os.Getenv("COMFYSMITH_TEST_DATABASE_RESTART"); restart != "" {
		if err := exec.Command("sh", "-c", restart).Run(); err != nil {
			t.Fatal(err)
		}
		return
	}
	conn, err := pgx.Connect(t.Context(), databaseURL)
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()`)
	}
	if err != nil {
		t.Fatal(err)
	}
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
