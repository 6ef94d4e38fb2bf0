package comfytest

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// A Proxy stands before a real or fake server. It counts submissions, which
// ComfyUI's cache and history would hide, and loses messages on demand.
type Proxy struct {
	URL string

	server  *httptest.Server
	forward *httputil.ReverseProxy
	see     func(body []byte)

	mu            sync.Mutex
	requests      []string
	prefix        string
	header, value string
	intercept     func(route string) Fate
}

// A Fate is what happens to one request.
type Fate struct {
	DropRequest bool   // hang up without forwarding
	DropReply   bool   // forward, then hang up
	Status      int    // answer with this in place of hanging up
	Before      func() // runs first
	After       func() // with DropReply, runs between the server's reply and hanging up
}

// NewProxy starts a proxy that ends with the test.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	upstream, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{forward: &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		ErrorLog: log.New(io.Discard, "", 0),
	}}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(p.Close)
	p.URL = p.server.URL
	return p
}

// Close ends the proxy as a tunnel ends, leaving the server behind it running.
func (p *Proxy) Close() { p.server.Close() }

// Guard makes the proxy a gateway that serves only under a path such as "/comfy",
// and only requests that carry a header.
func (p *Proxy) Guard(prefix, header, value string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prefix, p.header, p.value = prefix, header, value
}

// Once gives a fate to the next request whose route, such as "POST /prompt",
// starts with the given text.
func (p *Proxy) Once(route string, fate Fate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = func(seen string) Fate {
		if !strings.HasPrefix(seen, route) {
			return Fate{}
		}
		p.intercept = nil
		return fate
	}
}

// Always has a function decide on every request, by its route. It must not call the proxy.
func (p *Proxy) Always(decide func(route string) Fate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = decide
}

// OnPrompt has a function see the body of every submission before it is forwarded
// or dropped. It is set before the proxy is used.
func (p *Proxy) OnPrompt(see func(body []byte)) { p.see = see }

// Count returns how many forwarded requests had a route starting with the text.
func (p *Proxy) Count(route string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := 0
	for _, seen := range p.requests {
		if strings.HasPrefix(seen, route) {
			count++
		}
	}
	return count
}

// Submissions returns how many prompts reached the server.
func (p *Proxy) Submissions() int { return p.Count("POST /prompt") }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/prompt") {
		// A submission that is counted arrives, even if its sender has died since.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if p.see != nil {
			p.see(body)
		}
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	fate, status := p.admit(r)
	if status != http.StatusOK {
		http.Error(w, "refused by the gateway", status)
		return
	}
	if fate.Before != nil {
		fate.Before()
	}
	switch {
	case fate.DropReply:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		if fate.After != nil {
			fate.After()
		}
	case !fate.DropRequest:
		p.forward.ServeHTTP(w, r)
		return
	}
	if fate.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	http.Error(w, "the gateway gave up", fate.Status)
}

func (p *Proxy) admit(r *http.Request) (Fate, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !strings.HasPrefix(r.URL.Path, p.prefix+"/") {
		return Fate{}, http.StatusNotFound
	}
	if r.Header.Get(p.header) != p.value {
		return Fate{}, http.StatusUnauthorized
	}
	r.URL.Path, r.URL.RawPath = strings.TrimPrefix(r.URL.Path, p.prefix), strings.TrimPrefix(r.URL.RawPath, p.prefix)
	route := r.Method + " " + r.URL.Path
	var fate Fate
	if p.intercept != nil {
		fate = p.intercept(route)
	}
	if !fate.DropRequest {
		p.requests = append(p.requests, route)
	}
	return fate, http.StatusOK
}
