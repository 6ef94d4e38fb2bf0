package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"comfysmith/internal/backend/store"
	"comfysmith/internal/backend/store/storetest"
	"comfysmith/internal/base/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTwentyOpenANewDatabaseAndOneGetsTheJobID(t *testing.T) {
	storetest.EachURL(t, func(t *testing.T, databaseURL string) {
		dir := filepath.Join(t.TempDir(), "odd #name 100%")
		var group errgroup.Group
		var added atomic.Int32
		for i := range 20 {
			group.Go(func() error {
				s, err := store.Open(t.Context(), dir, databaseURL)
				if err != nil {
					return err
				}
				defer s.Close()
				ok, err := s.AddRun(t.Context(), &store.Run{PromptID: fmt.Sprint(i), JobID: "same"}, store.RunInput{})
				if ok {
					added.Add(1)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil || added.Load() != 1 {
			t.Fatalf("%d runs were added; error: %v", added.Load(), err)
		}
	})
}

func TestAStaleUpdateIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		first := &store.Run{PromptID: "p", State: "prepared"}
		must(s.AddRun(t.Context(), first, store.RunInput{Prompt: "{}"}))
		second := *first
		first.State, second.State = "submitting", "cancelled"
		if !must(s.UpdateRun(t.Context(), first)) || must(s.UpdateRun(t.Context(), &second)) {
			t.Fatal("want the first update to win and the second to lose")
		}
		if got := must(s.Runs(t.Context(), store.RunFilter{PromptID: "p"})); *got[0] != *first {
			t.Errorf("stored %+v, want %+v", got[0], first)
		}
	})
}

func TestRunsArePagedNewestFirst(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		for i := range 9 {
			must(s.AddRun(t.Context(), &store.Run{PromptID: fmt.Sprint("p", i), State: "success", HasOutputs: i%2 == 0}, store.RunInput{}))
		}
		var seen string
		filter := store.RunFilter{WithOutputs: true, States: []string{"success", "partial"}, PromptPrefix: "p", Limit: 2}
		for page := must(s.Runs(t.Context(), filter)); len(page) > 0; page = must(s.Runs(t.Context(), filter)) {
			for _, run := range page {
				seen, filter.Before = seen+run.PromptID, run.ID
			}
			seen += " "
		}
		if want := "p8p6 p4p2 p0 "; seen != want {
			t.Errorf("pages %q, want %q", seen, want)
		}
	})
}

func TestALockExcludesOthersUntilReleased(t *testing.T) {
	storetest.EachURL(t, func(t *testing.T, databaseURL string) {
		dir := t.TempDir()
		mine, other := must(store.Open(t.Context(), dir, databaseURL)), must(store.Open(t.Context(), dir, databaseURL))
		defer mine.Close()
		defer other.Close()
		unlock := must(mine.Lock(t.Context(), "a/b"))
		if must(mine.TryLock(t.Context(), "a/b")) != nil || must(other.TryLock(t.Context(), "a/b")) != nil {
			t.Fatal("a held lock was taken again")
		}
		must(other.Lock(t.Context(), "another"))()
		unlock()
		must(other.Lock(t.Context(), "a/b"))()
	})
}

func TestABadDatabaseIsNamedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	path, content := filepath.Join(dir, store.FileName), strings.Repeat("not a database\n", 100)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(t.Context(), dir, ""); !fault.Has(err, store.Unavailable) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
	if string(must(os.ReadFile(path))) != content {
		t.Error("the file was changed")
	}
	if _, err := store.Open(t.Context(), dir, "mysql://me:hunter22@host/db"); err == nil || strings.Contains(err.Error(), "hunter22") {
		t.Errorf("got %v", err)
	}
}
