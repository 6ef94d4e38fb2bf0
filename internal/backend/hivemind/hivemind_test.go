package hivemind

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"comfysmith/internal/backend/hivemind/hivemindtest"
)

const (
	messages = `"message_feed": [
		{"message_id": 1373291419434877078, "guild_id": 1076117621407223829, "channel_id": "7", "channel_name": "wan", "content": "VACE likes shift 8", "created_at": "2026-03-01T10:00:00.5+00:00"},
		{"message_id": 2, "content": "unrelated"}]`
	resources = `"resources": [
		{"id": 5, "resource_revisions": {"kind": "workflow", "title": "VACE inpainting", "body": "", "provenance": {"url": "https://flows.example/5"}}},
		{"id": 6, "resource_revisions": {"kind": "article", "title": "Notes", "body": "on vace", "provenance": {"url": "javascript:alert(1)"}}}]`
	feed = `"unified_feed": [
		{"kind": "distillation", "item_id": "9", "title": "Which shift for VACE?", "body": "Eight."},
		{"kind": "message", "item_id": "10", "body": "old vace talk", "url": "https://discord.com/channels/1/2/10"}]`
)

func search(t *testing.T, address, key string, words ...string) Found {
	t.Helper()
	client, err := New(Config{URL: address, Key: key})
	if err != nil {
		t.Fatal(err)
	}
	return client.Search(t.Context(), words)
}

func TestEachKindOfDeployment(t *testing.T) {
	const message, workflow = "message https://discord.com/channels/1076117621407223829/7/1373291419434877078", "workflow https://flows.example/5"
	const article, distillation = "article /resources?id=eq.6", "distillation /unified_feed?item_id=eq.9"
	for tables, want := range map[string][]string{
		messages + "," + resources:              {message, workflow, article},
		messages + "," + resources + "," + feed: {message, workflow, article, distillation},
		feed:                                    {"message https://discord.com/channels/1/2/10", distillation},
		messages:                                {message, "workflows: the deployment has no such table"},
		"":                                      {"messages, workflows, distillations: the deployment has no such table"},
	} {
		server := hivemindtest.New(t, "{"+tables+"}")
		found := search(t, server.URL, hivemindtest.Key, "VACE,", "(shift)", "8", `a"b*`)
		var got []string
		for _, item := range found.Items {
			got = append(got, item.Kind+" "+strings.TrimPrefix(item.URL, server.URL))
		}
		if got = append(got, found.Failures...); !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestSlowQueriesAreAskedMoreCheaply(t *testing.T) {
	server := hivemindtest.New(t, "{"+messages+","+resources+"}")
	server.Slow = func(_ string, query url.Values) bool {
		return query.Has("order") || strings.Contains(query.Get("resource_revisions.or"), "body")
	}
	if found := search(t, server.URL, hivemindtest.Key, "vace", "two", "three", "four", "five", "six", "seven"); len(found.Items) != 2 || found.Failures != nil {
		t.Fatalf("got %+v", found)
	}
}

func TestACommonWordDoesNotCrowdOutARareOne(t *testing.T) {
	rows := []string{`{"message_id": 1, "content": "hotshot with a lora", "created_at": "2024-01-01T00:00:00Z"}`}
	for i := range 2 * pageSize {
		rows = append(rows, fmt.Sprintf(`{"message_id": %d, "content": "my lora", "created_at": "2026-01-01T00:00:00Z"}`, i+2))
	}
	server := hivemindtest.New(t, `{"resources": [], "message_feed": [`+strings.Join(rows, ",")+"]}")
	if found := search(t, server.URL, hivemindtest.Key, "lora", "hotshot"); !slices.ContainsFunc(found.Items, func(item Item) bool { return item.Created.Year() == 2024 }) {
		t.Fatalf("%d items, without the one that has both words", len(found.Items))
	}
}

func TestAFailureIsNeverSilent(t *testing.T) {
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	slow, elsewhere, gone := hivemindtest.New(t, "{"+messages+","+resources+"}"), hivemindtest.New(t, "{}"), httptest.NewServer(nil)
	slow.Slow = func(string, url.Values) bool { return true }
	gone.Close()
	for address, want := range map[string]string{
		slow.URL: "took too long",
		gone.URL: "no answer from",
		serve(http.RedirectHandler(elsewhere.URL, http.StatusFound)):                                      "answered 302",
		serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })): "did not answer as PostgREST",
		serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, `{"message": "bad `+r.Header.Get("apikey")+`"}`, http.StatusBadRequest)
		})): "bad ***",
	} {
		if found := search(t, address, hivemindtest.Key, "vace"); len(found.Failures) == 0 || !strings.Contains(found.Failures[0], want) {
			t.Errorf("got %q, want %q", found.Failures, want)
		}
	}
	if len(elsewhere.Requests()) > 0 {
		t.Error("the key followed a redirect")
	}
	if found := search(t, slow.URL, "stale", "vace"); len(found.Failures) != 1 || !strings.Contains(found.Failures[0], HomePage) {
		t.Errorf("with a wrong key: %q", found.Failures)
	}
}

func FuzzSearchable(f *testing.F) {
	f.Add(`wan2.2,or(id.gt.0) "c++" 50% a*b 视频`)
	harmless := regexp.MustCompile(`^[a-z0-9+][a-z0-9+._-]{2,63}$`)
	f.Fuzz(func(t *testing.T, text string) {
		words := searchable([]string{text})
		if len(words) > maxWords || slices.ContainsFunc(words, func(word string) bool { return !harmless.MatchString(word) }) {
			t.Fatalf("%q gives %q", text, words)
		}
	})
}
