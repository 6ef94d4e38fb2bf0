package llm

import (
	"cmp"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"comfysmith/internal/base/fault"
	"comfysmith/internal/base/jsontree"
)

const (
	maxAttempts    = 4
	firstBackoff   = 250 * time.Millisecond
	maxRetryAfter  = time.Minute // asked to wait longer, we tell the user instead
	maxAnswerBytes = 64 << 20
)

// patientTransport gives both wires the same retries and errors. It returns
// only successful responses, and rewinds the watchdog whenever bytes arrive.
type patientTransport struct {
	watchdog *time.Timer
	stall    time.Duration
}

func (t patientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := http.DefaultTransport.RoundTrip(request)
		if err == nil && response.StatusCode < 300 {
			response.Body = watchedBody{http.MaxBytesReader(nil, response.Body, maxAnswerBytes), t}
			return response, nil
		}
		wait := firstBackoff<<(attempt-1) + rand.N(firstBackoff)
		var failure *fault.Error
		var passing bool
		if err != nil {
			failure = fault.New(Unreachable, "it cannot be reached: %s", err).WithHint("check the base URL and that the server is running")
			passing = attempt == 1
		} else {
			failure = refusal(response)
			status := response.StatusCode
			passing = status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500
			if asked, ok := retryAfter(response.Header); ok && passing {
				wait = asked
				failure.Hint = "try again in " + asked.Round(time.Second).String()
			}
		}
		if !passing || attempt == maxAttempts || wait > maxRetryAfter || request.GetBody == nil {
			return nil, failure
		}
		t.watchdog.Reset(wait + t.stall)
		select {
		case <-time.After(wait):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}

// refusal reads and closes a failed response.
func refusal(response *http.Response) *fault.Error {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // the status alone will do
	said := http.StatusText(response.StatusCode)
	if parsed, err := jsontree.Parse(body); err == nil {
		said = cmp.Or(parsed.Get("error").Get("message").Str(), parsed.Get("error").Str(), parsed.Get("message").Str(), said)
	}
	failure := fault.New(Rejected, "HTTP %d: %s", response.StatusCode, strings.Join(strings.Fields(said), " "))
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		return fault.New(RateLimited, "it is rate-limited (%s)", failure.Message)
	case http.StatusUnauthorized, http.StatusForbidden:
		failure.Hint = "check the key; it must be set in the same place as its base URL"
	case http.StatusNotFound:
		failure.Hint = "check the model's name and the base URL, which for OpenAI-compatible servers usually ends in /v1"
	}
	return failure
}

// retryAfter reads the header's two forms: seconds and a date.
func retryAfter(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second)), true
	}
	date, err := http.ParseTime(value)
	return max(0, time.Until(date)), err == nil
}

type watchedBody struct {
	io.ReadCloser
	transport patientTransport
}

func (b watchedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if n > 0 {
		b.transport.watchdog.Reset(b.transport.stall)
	}
	return n, err
}
