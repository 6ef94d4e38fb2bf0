package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// metrics counts requests by route pattern, so callers cannot add series.
type metrics struct {
	inFlight atomic.Int64

	mu     sync.Mutex
	totals map[series]total
}

type series struct {
	route  string
	status int
}

type total struct {
	count   int
	seconds float64
}

func (m *metrics) record(key series, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.totals == nil {
		m.totals = map[series]total{}
	}
	m.totals[key] = total{m.totals[key].count + 1, m.totals[key].seconds + took.Seconds()}
}

// write prints the metrics in Prometheus's text format.
func (m *metrics) write(w io.Writer) {
	m.mu.Lock()
	totals := maps.Clone(m.totals)
	m.mu.Unlock()

	const inFlight, duration = "comfysmith_http_requests_in_flight", "comfysmith_http_request_duration_seconds"
	fmt.Fprintf(w, "# HELP %[1]s Requests being answered.\n# TYPE %[1]s gauge\n%[1]s %d\n", inFlight, m.inFlight.Load())
	fmt.Fprintf(w, "# HELP %[1]s Answered requests and the time they took.\n# TYPE %[1]s summary\n", duration)
	for _, key := range slices.SortedFunc(maps.Keys(totals), func(a, b series) int {
		return cmp.Or(cmp.Compare(a.route, b.route), a.status-b.status)
	}) {
		labels := fmt.Sprintf(`{route=%q,status="%d"}`, key.route, key.status)
		fmt.Fprintf(w, "%[1]s_count%[2]s %[3]d\n%[1]s_sum%[2]s %[4]g\n", duration, labels, totals[key].count, totals[key].seconds)
	}
}

// observe counts and logs a route's requests. It logs no query, header or body.
func (s *Server) observe(pattern string, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.metrics.inFlight.Add(1)
		defer s.metrics.inFlight.Add(-1)
		began, answer := time.Now(), &statusWriter{w, http.StatusOK}
		handler(answer, r)
		took := time.Since(began)
		s.metrics.record(series{pattern, answer.status}, took)
		level := slog.LevelInfo
		if answer.status == http.StatusInternalServerError {
			level = slog.LevelError
		}
		s.log.Log(r.Context(), level, "request", "method", r.Method, "path", r.URL.Path, "status", answer.status,
			"ms", took.Milliseconds(), "peer", r.RemoteAddr)
	}
}

// A statusWriter remembers the status of the answer.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Flush lets mounted handlers stream.
func (w *statusWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

// Unwrap serves [http.ResponseController].
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
