package httpapi

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"comfysmith/internal/base/fault"
)

// The codes of this package's faults.
const (
	tokenRequired = "TOKEN_REQUIRED"
	foreignHost   = "HOST_FORBIDDEN"
	foreignOrigin = "ORIGIN_FORBIDDEN"
	rateLimited   = "RATE_LIMITED"
	wrongMethod   = "METHOD_NOT_ALLOWED"
)

// A Failure is the body of every answer but a success.
type Failure struct {
	Error *fault.Error `json:"error"`
}

// status returns the HTTP status of a fault's code. Codes are named by kind, so
// that a task's new one needs no entry here.
func status(code string) int {
	has := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(code, word) {
				return true
			}
		}
		return false
	}
	switch {
	case code == tokenRequired:
		return http.StatusUnauthorized
	case code == rateLimited:
		return http.StatusTooManyRequests
	case code == wrongMethod:
		return http.StatusMethodNotAllowed
	case code == fault.LimitExceeded:
		return http.StatusRequestEntityTooLarge
	case code == fault.Interrupted:
		return http.StatusServiceUnavailable
	case code == fault.Failed:
		return http.StatusInternalServerError
	case has("FORBIDDEN", fault.ConsentRequired):
		return http.StatusForbidden
	case has("NOT_FOUND"):
		return http.StatusNotFound
	case has("INVALID_", "MISSING_", "CONFLICTING_", fault.Usage):
		return http.StatusBadRequest
	case has("ALREADY_", "WRONG_STEP", "BUSY", "REUSED"):
		return http.StatusConflict
	case has("OFFLINE", "UNREACHABLE", "UNAVAILABLE", "SERVER_ERROR", "MODEL_"):
		return http.StatusBadGateway
	}
	return http.StatusUnprocessableEntity
}

func errTooLarge(limit int64) error {
	return fault.New(fault.LimitExceeded, "the request is larger than the limit of %d MiB", limit>>20)
}

// fail answers with an error.
func fail(w http.ResponseWriter, err error) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = errTooLarge(tooLarge.Limit)
	}
	shown := fault.From(err)
	switch shown.Code {
	case tokenRequired:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case rateLimited:
		w.Header().Set("Retry-After", "1")
	}
	reply(w, status(shown.Code), Failure{shown})
}

// reply answers with JSON.
func reply(w http.ResponseWriter, status int, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // fails only if the caller has gone
}
