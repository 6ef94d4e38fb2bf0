package catalogs

import (
	"net/http"
	"os"
	"testing"
	"time"

	"comfysmith/internal/backend/comfy"
	"comfysmith/internal/backend/comfy/comfytest"
	"comfysmith/internal/workflow/catalog"
)

func TestSourcesInOrder(t *testing.T) {
	fake, dir := comfytest.New(t), t.TempDir()
	fake.Reply("GET /node_replacements", `{"Old": [{"new_node_id": "New"}]}`)
	client := comfytest.Client(t, fake.URL)
	expect := func(want catalog.Source) func(*catalog.Catalog, error) *catalog.Catalog {
		return func(got *catalog.Catalog, err error) *catalog.Catalog {
			t.Helper()
			if err != nil || got.Source != want {
				t.Fatalf("got %+v, %v; want source %s", got, err, want)
			}
			return got
		}
	}
	fetched := expect(catalog.FromServer)(New(client, dir).Get(t.Context()))

	fake.Define("New\tClass", `{"input": {}, "output": []}`)
	keeper := New(client, dir)
	cached := expect(catalog.FromCache)(keeper.Get(t.Context()))
	if len(cached.Names()) != len(fetched.Names()) || cached.Replacements.Get("Old") == nil || cached.Partial {
		t.Error("the cached copy differs from the fetched one")
	}
	expect(catalog.FromServer)(keeper.Since(t.Context(), time.Now()))
	if expect(catalog.FromCache)(New(client, dir).Get(t.Context())).Class("New\tClass") == nil {
		t.Error("the refresh did not reach the cache")
	}

	old := time.Now().Add(-2 * maxAge)
	if err := os.Chtimes(string(keeper.cache), old, old); err != nil {
		t.Fatal(err)
	}
	expect(catalog.FromServer)(New(client, dir).Get(t.Context()))
	if err := os.Truncate(string(keeper.cache), 5000); err != nil {
		t.Fatal(err)
	}
	expect(catalog.FromServer)(New(client, dir).Get(t.Context()))

	fake.Close()
	expect(catalog.FromCache)(New(client, dir).Since(t.Context(), time.Now()))
	keeper.Forget()
	expect(catalog.FromEmbedded)(keeper.Get(t.Context()))
}

func TestRefusedCredentialsAreAnError(t *testing.T) {
	proxy := comfytest.NewProxy(t, comfytest.New(t).URL)
	proxy.Guard("", "Authorization", "Bearer right")
	if _, err := New(comfytest.Client(t, proxy.URL), "").Get(t.Context()); comfy.Status(err) != http.StatusUnauthorized {
		t.Errorf("got %v", err)
	}
}

func FuzzCacheFile(f *testing.F) {
	f.Add(cacheHead + "null\n\"A\"\t{\"input\": {}, \"output\": []}\n" + cacheTail)
	f.Fuzz(func(t *testing.T, text string) {
		if cached := parseCache(text); cached != nil && len(cached.Names()) == 0 {
			t.Error("an empty catalog was accepted")
		}
	})
}
